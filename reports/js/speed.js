// The main figures of each run in real time, which follow the verdict.

import { element, fragment, hint, table } from "./dom.js";
import { counted, duration, perSecond } from "./format.js";
import { runId, settingOf } from "./standing.js";

/** @param {import("./types").Run} run */
export function hasSpeed(run) {
  return run.mode === "live" && Object.keys(run.latency_ms).length > 0;
}

/** @param {import("./types").Run} run */
function commonestCall({ latency_ms: latency, load }) {
  /** @type {(name: string) => number} */
  const rate = (name) => load?.operations[name]?.calls_per_s ?? 0;
  return Object.keys(latency).sort((a, b) => rate(b) - rate(a))[0];
}

/**
 * What the figures were measured under.
 * @param {import("./types").Run} run
 */
function speedConditions({ load, faults }) {
  const injected = Object.values(faults).reduce((sum, count) => sum + count, 0);
  const loop = load?.open_loop;
  return [
    load && duration(load.measured_ms),
    injected > 0 ? counted(injected, "fault") : "no faults",
    loop && `${perSecond(loop.achieved_per_s)} of ${perSecond(loop.offered_per_s)} offered`,
  ];
}

/**
 * @param {import("./types").Run} run
 * @param {number} index
 * @param {string[]} setting what tells it from the other runs
 */
function speedRow(run, index, setting) {
  const call = commonestCall(run);
  const rates = [run.load?.successes_per_s, run.calls_per_s];
  const small = [...setting, ...speedConditions(run)].filter(Boolean).join(" · ");
  return [
    fragment(element("a", { href: `#${runId(index)}` }, run.recipe), element("small", {}, small)),
    ...rates.map((rate) => element("b", {}, rate === undefined ? "–" : perSecond(rate))),
    ...[run.latency_ms[call].p50, run.latency_ms[call].p99].map((ms) =>
      fragment(element("b", {}, duration(ms)), element("small", {}, call)),
    ),
  ];
}

/** @param {import("./types").Run[]} runs */
export function speedSection(runs) {
  const timed = runs.filter(hasSpeed);
  if (timed.length === 0) return null;
  const rows = runs.flatMap((run, index) => (hasSpeed(run) ? [speedRow(run, index, settingOf(run, timed))] : []));
  const warnings = timed.flatMap(({ recipe, notes }) =>
    notes.filter((note) => note.startsWith("warning: ")).map((note) => hint(`${recipe}: ${note}`)),
  );
  return element(
    "section",
    { id: "speed" },
    element("h2", {}, "Speed"),
    table("Speed", "figures speed", ["recipe", "successes", "answers", "p50", "p99"], rows),
    hint("Answers are calls that ended ok or were refused. Follow a recipe to its charts and its other figures."),
    ...warnings,
  );
}
