// A time axis on which microseconds and half-minute pauses can both be read: every instant keeps its order,
// and the gap between two grows with the logarithm of its length.

const narrowestGap = 12;
const skipWidth = 58;
const shortestGapNs = 1e5;
// A gap is marked as compressed if it is this many times the usual one.
const skipRatio = 25;

/**
 * @typedef {object} Scale
 * @property {(ns: number) => number} x the place of one of the instants, in pixels
 * @property {number[]} instants
 * @property {{from: number, to: number}[]} skips
 */

/**
 * @param {number[]} times in ns
 * @param {number} space in pixels; more is taken if the instants need it
 * @returns {Scale}
 */
export function timeScale(times, space) {
  const instants = [...new Set(times)].sort((a, b) => a - b);
  const gaps = instants.slice(1).map((to, index) => ({ from: instants[index], to }));
  const lengths = gaps.map(({ from, to }) => to - from).sort((a, b) => a - b);
  const usual = Math.max(shortestGapNs, lengths[Math.floor(lengths.length / 4)] ?? 0);
  const skips = gaps.filter(({ from, to }) => to - from >= skipRatio * usual);
  const least = gaps.map((gap) => (skips.includes(gap) ? skipWidth : narrowestGap));
  const weights = gaps.map(({ from, to }) => Math.log2(1 + Math.min(skipRatio, (to - from) / usual)));

  /** @type {(values: number[]) => number} */
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const stretch = Math.max(0, space - sum(least)) / sum(weights);
  const places = new Map([[instants[0], 0]]);
  let place = 0;
  gaps.forEach(({ to }, index) => {
    place += least[index] + stretch * weights[index];
    places.set(to, place);
  });
  return { x: (ns) => places.get(ns) ?? 0, instants, skips };
}
