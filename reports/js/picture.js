// The swim lanes of a violation.

import { element, hint, scroller } from "./dom.js";
import { counted, duration } from "./format.js";
import { timeScale } from "./scale.js";

const nameWidth = 84;
const margin = 14;
const rowHeight = 21;
const narrowestBar = 5;
const pen = document.createElement("canvas").getContext("2d");

/** @param {string} text */
function labelWidth(text) {
  if (pen) pen.font = "bold 12px system-ui, sans-serif";
  return (pen?.measureText(text).width ?? 8 * text.length) + 10;
}

/**
 * @param {string} className
 * @param {Partial<Record<"left" | "top" | "width" | "height", number>>} pixels
 * @param {...import("./types").Content} children
 */
function box(className, pixels, ...children) {
  const node = element("div", { class: className }, ...children);
  for (const [side, value] of Object.entries(pixels)) node.style.setProperty(side, `${value}px`);
  return node;
}

/** @param {import("./types").Span} span */
function spanLabel({ label, outcome, began_earlier: earlier, goes_on: goesOn }) {
  const ending = outcome ? { ok: " ✓", fail: " ✗ refused", info: " ? unknown" }[outcome] : "";
  return (earlier ? "← " : "") + label + ending + (goesOn ? " →" : "");
}

/**
 * Calls, then holds, leases and faults, each in as many rows as keep their labels apart.
 * @param {import("./types").Span[]} spans
 * @param {(ns: number) => number} x
 * @param {(time: number) => string} when
 * @returns {{nodes: HTMLElement[], rows: number, right: number}}
 */
function layOut(spans, x, when) {
  const nodes = [];
  let rows = 0;
  let right = 0;
  for (const kind of ["call", "hold", "lease", "mark", "fault"]) {
    /** @type {number[]} */
    const rowEnds = [];
    for (const span of spans.filter((each) => each.kind === kind)) {
      const text = spanLabel(span);
      const left = x(span.from);
      const width = Math.max(narrowestBar, x(span.to) - left);
      const labelLeft = labelWidth(text) <= width ? left : left + width;
      const free = rowEnds.findIndex((end) => end <= left);
      const row = free < 0 ? rowEnds.length : free;
      rowEnds[row] = Math.max(left + width, labelLeft + labelWidth(text));
      right = Math.max(right, rowEnds[row]);

      const top = 4 + (rows + row) * rowHeight;
      const emphasis = span.culprit ? "culprit" : "";
      const bar = box(`bar ${kind} ${span.outcome ?? ""} ${emphasis} ${span.goes_on ? "goes-on" : ""}`, { left, top, width });
      const label = box(`label ${emphasis}`, { left: labelLeft, top }, text);
      bar.title = label.title = `${text}: ${when(span.from)} to ${when(span.to)}`;
      nodes.push(bar, label);
    }
    rows += rowEnds.length;
  }
  return { nodes, rows, right };
}

/**
 * The labels that do not run into one before them in the list.
 * @param {{text: string, middle: number, className: string}[]} labels
 * @returns {{nodes: HTMLElement[], rows: number, right: number}}
 */
function ruler(labels) {
  /** @type {[number, number][]} */
  const taken = [];
  const nodes = labels.flatMap(({ text, middle, className }) => {
    const left = Math.max(0, middle - labelWidth(text) / 2);
    const end = left + labelWidth(text) - 6;
    if (taken.some(([from, to]) => from < end && left < to)) return [];
    taken.push([left, end]);
    return [box(`label ${className}`, { left, top: 3 }, text)];
  });
  return { nodes, rows: 1, right: Math.max(0, ...taken.map(([, end]) => end + 6)) };
}

/** @param {import("./types").Picture} picture */
function legend({ lanes, overlaps }) {
  const spans = lanes.flatMap((lane) => lane.spans);
  /** @type {(kind: string) => boolean} */
  const has = (kind) => spans.some((span) => span.kind === kind);
  /** @type {[boolean, string, string][]} */
  const entries = [
    [has("call"), "bar call ok culprit", "call (bold: part of the violation)"],
    [has("hold"), "bar hold", "holds: the client believes the lock is its own"],
    [has("lease"), "bar lease", "lease: the lock promised so"],
    [has("mark"), "bar mark", "a notice, a use of the guarded counter, or the possible values"],
    [has("fault"), "bar fault", "fault"],
    [overlaps.length > 0, "band overlap", "overlap: too many holders"],
  ];
  const items = entries
    .filter(([shown]) => shown)
    .map(([, className, text]) => element("li", {}, element("span", { class: className }), text));
  return element("ul", { class: "legend dim small" }, ...items);
}

/**
 * @param {import("./types").Picture} picture
 * @param {import("./scale.js").Scale} scale
 * @param {(ns: number) => number} x
 */
function bands({ at, overlaps }, { skips }, x) {
  return [
    ...overlaps.map(([from, to]) => box("band overlap", { left: nameWidth + x(from), width: x(to) - x(from) })),
    ...skips.map(({ from, to }) => box("band skip", { left: nameWidth + (x(from) + x(to)) / 2 - 2, width: 5 })),
    box("band moment", { left: nameWidth + x(at) }),
  ];
}

/**
 * @param {import("./types").Picture} picture
 * @param {number} space for the instants, in pixels
 * @param {import("./types").Naming} naming
 */
function drawLanes(picture, space, { when, who }) {
  const { at, overlaps, lanes } = picture;
  const edges = lanes.flatMap((lane) => lane.spans.flatMap((span) => [span.from, span.to]));
  const scale = timeScale([at, ...overlaps.flat(), ...edges], space);
  /** @type {(ns: number) => number} */
  const x = (ns) => margin + scale.x(ns);
  /** @type {(from: number, to: number) => number} */
  const middle = (from, to) => (x(from) + x(to)) / 2;

  const proofs = [
    ...overlaps.map(([from, to]) => ({ text: "▼ overlap", middle: middle(from, to), className: "proof" })),
    { text: "▼ violation", middle: x(at) + labelWidth("violation") / 2 - 4, className: "proof" },
  ];
  const pauses = scale.skips.map(({ from, to }) => ({
    text: `⋯${duration((to - from) / 1e6)}⋯`,
    middle: middle(from, to),
    className: "dim",
  }));
  const distinct = scale.instants.filter((ns, index, all) => index === 0 || when(ns) !== when(all[index - 1]));
  const ticks = [at, ...distinct.filter((ns) => when(ns) !== when(at))];
  const rows = [
    { name: "", ...ruler([...proofs, ...pauses]) },
    ...lanes.map((lane) => ({ name: who(lane.process), ...layOut(lane.spans, x, when) })),
    { name: "time", ...ruler(ticks.map((ns) => ({ text: when(ns), middle: x(ns), className: "dim" }))) },
  ];
  const width = Math.max(...rows.map((row) => row.right)) + 4;
  const drawn = rows.map(({ name, nodes, rows: count }) =>
    box("lane", {}, box("lane-name", { width: nameWidth }, name), box("track", { width, height: count * rowHeight + 4 }, ...nodes)),
  );
  return { node: box("lanes", {}, ...bands(picture, scale, x), ...drawn), width, proofAt: x(at) };
}

/**
 * @param {HTMLElement} parent is on the page
 * @param {import("./types").Picture} picture
 * @param {import("./types").Naming} naming
 */
export function appendPicture(parent, picture, naming) {
  const view = scroller("Swim lanes of the violation; the commands below tell the same", "picture", null);
  const reading = "Time runs to the right, not to scale: ⋯ marks a compressed stretch, and an arrow a bar that is cut off.";
  const omitted = picture.omitted_spans > 0 && ` Left out: ${counted(picture.omitted_spans, "bar")} further from it.`;
  parent.append(view, legend(picture), hint(reading, omitted));
  // Labels stick out beyond the last instant, by how much a first drawing shows.
  const space = view.clientWidth - nameWidth;
  const first = drawLanes(picture, space - 2 * margin, naming);
  const lanes = first.width > space ? drawLanes(picture, 2 * (space - margin) - first.width - margin, naming) : first;
  view.append(lanes.node);
  view.scrollLeft = lanes.proofAt - space * 0.6;
}
