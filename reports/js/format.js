// Numbers and times as people read them.

/** @param {number} value */
export function figure(value) {
  return value.toLocaleString("en-US", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });
}

/**
 * @param {number} count
 * @param {string} noun
 * @param {string} [plural]
 */
export function counted(count, noun, plural = `${noun}s`) {
  return `${figure(count)} ${count === 1 ? noun : plural}`;
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000 ? `${figure(ms)}ms` : `${figure(ms / 1000)}s`;
}

/** @param {number} rate */
export function perSecond(rate) {
  return `${figure(rate)}/s`;
}

export const percentileHeadings = ["p50", "p90", "p99", "p99.9", "max"];

/** @param {import("./types").Percentiles | undefined} times */
export function percentileCells(times) {
  return times ? [times.p50, times.p90, times.p99, times.p999, times.max].map(duration) : Array(5).fill("–");
}

/**
 * An instant, as the summaries write it.
 * @param {number} ns
 */
export function instant(ns) {
  return `${(ns / 1e9).toFixed(3)}s`;
}

/**
 * How much was tried: "680 calls · 12 faults".
 * @param {import("./types").Run[]} runs
 */
export function effort(runs) {
  /** @type {(field: "calls" | "faults") => number} */
  const total = (field) => runs.flatMap((run) => Object.values(run[field])).reduce((sum, count) => sum + count, 0);
  return `${counted(total("calls"), "call")} · ${counted(total("faults"), "fault")}`;
}

/** @param {number} process */
export function clientName(process) {
  return process === 0 ? "harness" : `client ${process}`;
}

/**
 * How a witness's times and processes are written. A Jepsen history has places in its file for times.
 * @param {import("./types").Witness} witness
 * @returns {import("./types").Naming}
 */
export function namingOf({ unit }) {
  if (!unit) return { when: instant, length: (ns) => duration(ns / 1e6), who: clientName };
  return {
    when: (place) => `${unit} ${place}`,
    length: (places) => counted(places, unit, unit === "entry" ? "entries" : undefined),
    who: (process) => `process ${process}`,
  };
}
