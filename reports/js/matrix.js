// Recipes against checks: one table for each set of checks, which is to say each workload.

import { element, fragment, hint, table } from "./dom.js";
import { checkBadge, findingId, gateBadge, qualifiersOf, runId, settingOf, verdictBadge } from "./standing.js";

/**
 * @param {import("./types").Run} run
 * @param {number} index
 * @param {string} name
 */
function matrixCell(run, index, name) {
  const check = run.checks[name];
  const mark = checkBadge(check, check.witness ? findingId(index, name) : runId(index));
  if (check.reason) mark.title = check.reason;
  const unrequired = !check.required && check.result !== "skipped" && check.result !== "violated";
  const small = [qualifiersOf(check), unrequired && "not required"].filter(Boolean).join(", ");
  return fragment(mark, small && element("small", {}, small));
}

/** @param {import("./types").Run} run */
function worstGate(run) {
  const results = Object.values(run.gates ?? {}).map((gate) => gate.result);
  const worst = results.find((result) => result === "violated") ?? results.find((result) => result === "unknown");
  return results.length > 0 && gateBadge(worst ?? (results.includes("held") ? "held" : "skipped"));
}

/**
 * @param {import("./types").PageData} data
 * @param {number[]} indexes of runs that have the same checks
 */
function matrixTable({ runs, promises }, indexes) {
  const names = Object.keys(runs[indexes[0]].checks).filter((name) =>
    indexes.some((index) => runs[index].checks[name].result !== "skipped" || runs[index].checks[name].fails),
  );
  const gated = indexes.some((index) => worstGate(runs[index]));
  const rows = indexes.map((index) => {
    const run = runs[index];
    const setting = element("small", {}, settingOf(run, runs).join(", "));
    return [
      fragment(element("a", { href: `#${runId(index)}` }, run.recipe), setting),
      verdictBadge(run.verdict),
      ...names.map((name) => matrixCell(run, index, name)),
      ...(gated ? [worstGate(run)] : []),
    ];
  });
  const headings = names.map((name) => element("span", { title: promises[name] ?? "" }, name));
  return table("Recipes against checks", "matrix", ["recipe", "verdict", ...headings, ...(gated ? ["gates"] : [])], rows);
}

/** @param {import("./types").PageData} data */
export function matrixSection(data) {
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  for (const verdict of ["fail", "inconclusive", "pass", "skipped"]) {
    for (const [index, run] of data.runs.entries()) {
      if (run.verdict !== verdict) continue;
      const checks = Object.keys(run.checks).join();
      if (!groups.has(checks)) groups.set(checks, []);
      groups.get(checks)?.push(index);
    }
  }
  return fragment(
    element("h2", {}, "Recipes and checks"),
    hint("✗ fails the run. ! happened, but the scenario allows it. ? could not be judged. Follow a link to see why."),
    ...[...groups.values()].map((indexes) => matrixTable(data, indexes)),
  );
}
