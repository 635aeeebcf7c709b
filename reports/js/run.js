// One run: its checks and gates, its faults, its calls, and its speed.

import { bullets, card, element, fragment, hint, titled, titledTable } from "./dom.js";
import { counted, duration, effort, figure, percentileCells, percentileHeadings } from "./format.js";
import { loadParts } from "./load.js";
import { checkBadge, findingId, gateBadge, qualifiersOf, runId, toleratedCounts, verdictBadge } from "./standing.js";
import { appendTimeline } from "./timeline.js";

/**
 * @param {import("./types").Run} run
 * @param {number} index
 * @param {Record<string, string>} promises
 */
function checksPart(run, index, promises) {
  const rows = Object.entries(run.checks).map(([name, check]) => [
    fragment(name, element("small", {}, check.rule ?? promises[name])),
    fragment(
      checkBadge(check, check.witness && findingId(index, name)),
      element("small", {}, [qualifiersOf(check), check.reason].filter(Boolean).join("; ")),
    ),
    check.required ? "yes" : "no",
    figure(check.violations),
    fragment(
      figure(check.tolerated),
      element("small", {}, toleratedCounts(check)),
      check.tolerated > 0 && check.allowed_by && element("small", {}, `allowed by ${check.allowed_by}`),
    ),
  ]);
  const headings = ["check", "result", "required", "violations", "of them tolerated"];
  return titledTable("Checks", "", headings, rows);
}

/** @param {import("./types").Run} run */
function gatesPart({ gates = {} }) {
  const rows = Object.entries(gates).map(([name, gate]) => [name, gateBadge(gate.result), gate.summary]);
  return titledTable("Gates", "", ["gate", "result", "figure and bound"], rows);
}

/** @param {import("./types").Run} run */
function faultsPart({ faults }) {
  const rows = Object.entries(faults).map(([name, count]) => [name, figure(count)]);
  const title = "Faults injected";
  return titledTable(title, "figures", ["fault", "times"], rows) || titled(title, hint("None: contention alone."));
}

/** @param {import("./types").Run} run */
function callsPart({ calls, fail_reasons: reasons, info_causes: causes }) {
  const total = calls.ok + calls.fail + calls.info;
  /** @type {(name: import("./types").Content, count: number) => import("./types").Content[]} */
  const row = (name, count) => [name, figure(count), total > 0 && `${figure((100 * count) / total)}%`];
  /** @type {(counts: Record<string, number>) => import("./types").Content[][]} */
  const among = (counts) =>
    Object.entries(counts).map(([name, count]) => row(element("span", { class: "dim" }, `↳ ${name}`), count));
  const rows = [
    row("ok", calls.ok),
    row("refused", calls.fail),
    ...among(reasons),
    row("unknown: may have taken effect", calls.info),
    ...among(causes),
  ];
  return titledTable("Calls by outcome", "figures", ["outcome", "calls", "share"], rows);
}

/** @param {import("./types").Run} run */
function countsPart({ counts = {} }) {
  const rows = Object.entries(counts).map(([name, count]) => [name.replaceAll("_", " "), figure(count)]);
  return titledTable("Counts", "figures", ["of", "in all trials"], rows);
}

/** @param {import("./types").Run} run */
function errorsPart({ errors = {} }) {
  const rows = Object.entries(errors).map(([text, count]) => [text, figure(count)]);
  return titledTable("Errors", "", ["error", "times"], rows);
}

/** @param {import("./types").Run} run */
function latencyPart({ latency_ms: latency, mode }) {
  const rows = Object.entries(latency).map(([name, times]) => [name, ...percentileCells(times)]);
  const title = mode === "sim" ? "Latency, in virtual time" : "Latency";
  return titledTable(title, "figures", ["call", ...percentileHeadings], rows);
}

/** @param {import("./types").Exhaustive} search */
function coverageText(search) {
  const reach =
    search.covered_decisions < 0
      ? "No level was finished"
      : `Every trial with at most ${counted(search.covered_decisions, "unusual decision")}`;
  const asked = search.complete ? "" : `, short of the ${search.decisions} asked for`;
  return (
    `${reach}${asked}; ${counted(search.clients, "client")}, ${counted(search.calls, "call")} each. ` +
    `Varied: ${search.varied.join(", ") || "nothing"}. Not varied: ${search.not_varied.join(", ") || "nothing"}.`
  );
}

/** @param {import("./types").Run} run */
function factsPart(run) {
  const { determinism, exhaustive, calls_per_s: rate, fairness } = run;
  const modes = {
    sim: `sim: ${counted(run.trials, "trial")} on a virtual clock`,
    live: "live: in real time",
    jepsen: "a Jepsen history",
  };
  /** @type {[string, import("./types").Content][]} */
  const facts = [
    ["server", run.server],
    ["mode", modes[run.mode]],
    ["seed", run.mode !== "jepsen" && String(run.seed)],
    ["took", `${duration(run.seconds * 1000)} of real time`],
    ["commands", `${figure(run.commands)}, or ${figure(run.commands_per_s)} a second`],
    ["throughput", typeof rate === "number" && `${figure(rate)} definite answers a second`],
    ["fairness", typeof fairness === "number" && `${figure(fairness)} (Jain's index; 1: all clients fared alike)`],
    ["failed background tasks", run.failed_tasks > 0 && figure(run.failed_tasks)],
    ["stalls of the machine", run.stalls > 0 && figure(run.stalls)],
    ["exhaustive search", exhaustive && coverageText(exhaustive)],
    [
      "repeatable",
      determinism &&
        (determinism.repeats
          ? `yes: ${counted(determinism.reruns, "trial")} ran again, with the same history`
          : `no: ${determinism.difference}`),
    ],
    ["digest", element("code", {}, run.digest)],
    ["history", run.history && element("code", {}, run.history)],
  ];
  return titledTable("The run", "", ["fact", "value"], facts.filter(([, value]) => value));
}

/**
 * @param {import("./types").Run} run
 * @param {number} index
 * @param {Record<string, string>} promises
 */
export function runCard(run, index, promises) {
  const gist = [run.scenario, run.mode, effort([run])];
  if (run.interrupted) gist.push("interrupted");
  if (run.notes.length > 0) gist.push(counted(run.notes.length, "note"));
  const untested = (run.not_tested ?? []).map((gap) => `Not tested: ${gap}`);
  const title = [
    verdictBadge(run.verdict),
    element("b", {}, run.recipe),
    element("span", { class: "dim small" }, gist.join(" · ")),
  ];
  return card(runId(index), title, (body) => {
    body.append(fragment(bullets([...run.reasons, ...run.notes, ...untested])));
    if (run.verdict === "skipped") return;
    const tables = [faultsPart(run), callsPart(run), countsPart(run), latencyPart(run)];
    const figures = element("div", { class: "columns" }, ...tables);
    const overTime = element("div", {}, run.timeline === null && hint("Its charts are left out of this page for size."));
    const counts = fragment(figures, errorsPart(run));
    // Virtual time is no measure of speed, so in sim the charts matter least.
    const parts = run.mode === "live" ? [overTime, loadParts(run), counts] : [counts, overTime];
    body.append(fragment(gatesPart(run), ...parts, checksPart(run, index, promises), factsPart(run)));
    if (run.timeline) appendTimeline(overTime, run.timeline, run.mode === "sim");
  });
}
