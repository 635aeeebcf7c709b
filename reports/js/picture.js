// The swim lanes of a violation.

import { element, hint, scroller } from "./dom.js";
import { counted } from "./format.js";
import { stepOfKey } from "./keys.js";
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

/**
 * @param {import("./types").Span} span
 * @param {import("./types").Span[]} lane
 * @param {import("./types").Naming} naming
 */
function spanLabel(span, lane, { when }) {
  const { label, outcome, began_earlier: earlier, goes_on: goesOn } = span;
  let ending = outcome ? { ok: " ✓", fail: " refused", info: " ? unknown" }[outcome] : "";
  if (span.kind === "lease" && span.culprit && !goesOn) {
    // Older reports end a lease with its hold, and do not say how long it was promised for.
    const cut = span.given_up === undefined && lane.some(({ kind, to }) => kind === "hold" && to === span.to);
    ending = cut ? ", until let go" : ` until ${when(span.to)}`;
  }
  return (earlier ? "← " : "") + label + ending + (goesOn ? " →" : "");
}

/**
 * @param {import("./types").Span} span
 * @param {import("./types").Naming} naming
 */
function spanTimes({ from, to, given_up: givenUp, began_earlier: earlier, goes_on: goesOn }, { when, length }) {
  if (from === to && !earlier && !goesOn) return `at ${when(from)}`;
  const times = `from ${earlier ? "before " : ""}${when(from)} to ${goesOn ? "after " : ""}${when(to)}`;
  const lasted = earlier || goesOn ? "" : ` (${length(to - from)})`;
  return times + lasted + (givenUp === undefined ? "" : `, let go at ${when(givenUp)}`);
}

/**
 * Calls, then holds, leases and faults, each in as many rows as keep their labels apart.
 * @param {import("./types").Lane} lane
 * @param {(ns: number) => number} x
 * @param {import("./types").Naming} naming
 * @returns {{nodes: HTMLElement[], rows: number, right: number}}
 */
function layOut({ process, spans }, x, naming) {
  const nodes = [];
  let rows = 0;
  let right = 0;
  for (const kind of ["call", "hold", "lease", "mark", "fault"]) {
    /** @type {number[]} */
    const rowEnds = [];
    for (const span of spans.filter((each) => each.kind === kind)) {
      const text = spanLabel(span, spans, naming);
      const left = x(span.from);
      const width = Math.max(narrowestBar, x(span.to) - left);
      const labelLeft = labelWidth(text) <= width ? left : left + width;
      const free = rowEnds.findIndex((end) => end <= left);
      const row = free < 0 ? rowEnds.length : free;
      rowEnds[row] = Math.max(left + width, labelLeft + labelWidth(text));
      right = Math.max(right, rowEnds[row]);

      const top = 4 + (rows + row) * rowHeight;
      const emphasis = span.culprit ? "culprit" : "";
      const looks = [kind, span.outcome, emphasis, span.goes_on && "goes-on", span.given_up !== undefined && "given-up"];
      const counting = span.given_up !== undefined && box("counting", { width: x(span.given_up) - left });
      const bar = box(`bar ${looks.filter(Boolean).join(" ")}`, { left, top, width }, counting);
      const label = box(`label ${emphasis}`, { left: labelLeft, top }, text);
      bar.title = label.title = `${naming.who(process)}: ${text}, ${spanTimes(span, naming)}`;
      bar.tabIndex = -1;
      bar.setAttribute("role", "img");
      label.addEventListener("click", () => bar.focus({ preventScroll: true }));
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
    [has("lease"), "bar lease", "lease: the time that it was promised"],
    [spans.some((span) => span.given_up !== undefined), "bar lease given-up", "the rest of a lease that was let go"],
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
function drawLanes(picture, space, naming) {
  const { when, length, who } = naming;
  const { at, overlaps, lanes } = picture;
  const edges = lanes.flatMap((lane) => lane.spans.flatMap((span) => [span.from, span.given_up ?? span.to, span.to]));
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
    text: `⋯${length(to - from)}⋯`,
    middle: middle(from, to),
    className: "dim",
  }));
  const distinct = scale.instants.filter((ns, index, all) => index === 0 || when(ns) !== when(all[index - 1]));
  const ticks = [at, ...distinct.filter((ns) => when(ns) !== when(at))];
  const rows = [
    { name: "", ...ruler([...proofs, ...pauses]) },
    ...lanes.map((lane) => ({ name: who(lane.process), ...layOut(lane, x, naming) })),
    { name: "time", ...ruler(ticks.map((ns) => ({ text: when(ns), middle: x(ns), className: "dim" }))) },
  ];
  const width = Math.max(...rows.map((row) => row.right)) + 4;
  const drawn = rows.map(({ name, nodes, rows: count }) =>
    box("lane", {}, box("lane-name", { width: nameWidth }, name), box("track", { width, height: count * rowHeight + 4 }, ...nodes)),
  );
  return { node: box("lanes", {}, ...bands(picture, scale, x), ...drawn), width, proofAt: x(at) };
}

/**
 * A line that gives the times of the bar in focus, since a tooltip needs a mouse.
 * @param {HTMLElement} view holds the bars, among which the arrow keys then move
 */
function barReadout(view) {
  const readout = hint("For a bar's times, click it, or Tab to the picture and press the left and right arrow keys.");
  readout.classList.add("readout");
  const bars = () => /** @type {HTMLElement[]} */ ([...view.querySelectorAll(".bar")]);
  view.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLElement && target !== view) readout.textContent = target.title;
  });
  view.addEventListener("keydown", (event) => {
    const next = stepOfKey(event, bars().findIndex((bar) => bar === event.target), bars().length);
    if (next !== null) bars()[next]?.focus();
  });
  return readout;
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
  parent.append(view, barReadout(view), legend(picture), hint(reading, omitted));
  // Labels stick out beyond the last instant, by how much a first drawing shows.
  const space = view.clientWidth - nameWidth;
  const first = drawLanes(picture, space - 2 * margin, naming);
  const lanes = first.width > space ? drawLanes(picture, 2 * (space - margin) - first.width - margin, naming) : first;
  view.append(lanes.node);
  view.scrollLeft = lanes.proofAt - space * 0.6;
}
