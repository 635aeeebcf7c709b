// What a run in real time measured: throughput, the open loop's pace, delays and costs.

import { element, fragment, titledTable } from "./dom.js";
import { counted, duration, figure, percentileCells, percentileHeadings } from "./format.js";

/** @param {number | undefined} value */
function figureIfAny(value) {
  return value === undefined ? "–" : figure(value);
}

/** @param {import("./types").Load} load */
function throughputPart({ operations }) {
  const rows = Object.entries(operations).map(([name, each]) => [
    name,
    ...[each.calls_per_s, each.ok_per_s, each.commands_per_ok, each.retries_per_ok].map(figureIfAny),
  ]);
  return titledTable("Throughput", "figures", ["call", "calls/s", "ok/s", "commands/ok", "retries/ok"], rows);
}

/** @param {import("./types").Load} load */
function pacePart({ open_loop: loop }) {
  const rows = (loop?.steps ?? []).map((step, index) => [
    `${index + 1} (${duration(step.length_ms)})`,
    figure(step.offered_per_s),
    figure(step.achieved_per_s),
    step.bottleneck ?? "–",
    ...percentileCells(step.latency_ms),
  ]);
  const headings = ["step", "offered/s", "achieved/s", "held back by", ...percentileHeadings];
  return titledTable("Open loop, with latency from the planned start", "figures", headings, rows);
}

/** @param {import("./types").Load} load */
function delaysPart(load) {
  /** @type {[string, import("./types").Percentiles | undefined][]} */
  const delays = [
    ["time to acquire", load.time_to_acquire_ms],
    ["hand-over", load.hand_over_ms],
    ["late start", load.open_loop?.start_delay_ms],
  ];
  for (const [fault, { faults, unrecovered, time_ms: time }] of Object.entries(load.recovery)) {
    const open = unrecovered > 0 ? `, ${figure(unrecovered)} unrecovered` : "";
    delays.push([`recovery from ${fault} (${counted(faults, "time")}${open})`, time]);
  }
  const rows = delays.filter(([, times]) => times).map(([name, times]) => [name, ...percentileCells(times)]);
  return titledTable("Delays", "figures", ["delay", ...percentileHeadings], rows);
}

/** @param {import("./types").Load} load */
function costsPart(load) {
  /** @type {(share: number) => string} */
  const percent = (share) => `${Math.round(100 * share)}%`;
  /** @type {[string, number | undefined, (value: number) => string][]} */
  const costs = [
    ["measured for", load.measured_ms, duration],
    ["successes a second", load.successes_per_s, figure],
    ["commands per success", load.commands_per_success, figure],
    ["retries per success", load.retries_per_success, figure],
    ["server's CPU per success", load.server_cpu_per_success_ms, duration],
    ["longest wait", load.longest_wait_ms, duration],
    ["lockstep was busy", load.harness_busy, percent],
    ["server was busy, of one core", load.server_busy, percent],
    ["stock was being replaced", load.restocking, percent],
  ];
  const rows = costs.flatMap(([name, value, show]) => (value === undefined ? [] : [[name, show(value)]]));
  return titledTable("Yield and cost", "figures", ["figure", "value"], rows);
}

/** @param {import("./types").Run} run */
export function loadParts({ load }) {
  return (
    load &&
    fragment(pacePart(load), element("div", { class: "columns" }, throughputPart(load), costsPart(load)), delaysPart(load))
  );
}
