// Throughput and latency over time, with the periods of the faults.

import { element, fragment, hint, table } from "./dom.js";
import { duration, figure } from "./format.js";

const stripHeight = 15;
const plotHeight = 230;
const namesWidth = 92;

/** @param {string} name of a colour in the style sheet */
export function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/**
 * A plugin that shades the plot once for each fault, and names the faults in strips above it.
 * @param {import("./types").Timeline} timeline
 */
function faultShading({ faults }) {
  return {
    id: "faults",
    /** @param {import("./types").DrawnChart} chart */
    beforeDatasetsDraw({ ctx, chartArea: area, scales }) {
      ctx.save();
      ctx.font = "11px system-ui, sans-serif";
      ctx.textBaseline = "middle";
      ctx.textAlign = "right";
      ctx.fillStyle = themed("--doubt");
      const shade = Math.max(0.07, 0.18 / Object.keys(faults).length);
      Object.entries(faults).forEach(([name, periods], row) => {
        ctx.globalAlpha = 1;
        ctx.fillText(name, area.left - 6, (row + 0.5) * stripHeight - 1, namesWidth - 6);
        for (const [from, to] of periods) {
          const left = scales.x.getPixelForValue(from);
          const width = Math.max(2, scales.x.getPixelForValue(to) - left);
          ctx.globalAlpha = 0.6;
          ctx.fillRect(left, row * stripHeight + 2, width, stripHeight - 6);
          ctx.globalAlpha = shade;
          ctx.fillRect(left, area.top, width, area.bottom - area.top);
        }
      });
      ctx.restore();
    },
  };
}

/**
 * @typedef {object} Plot
 * @property {string} title
 * @property {object} axis what sets its y axis apart
 * @property {[string, string, (number | null)[]][]} series each a name, a colour and its values
 */

/**
 * @param {import("./types").Timeline} timeline
 * @param {Plot} plot
 * @param {string} clock
 */
function chartConfig(timeline, { axis, series }, clock) {
  const grid = { color: themed("--line") };
  const ticks = { color: themed("--dim"), maxRotation: 0, maxTicksLimit: 7, includeBounds: false };
  const datasets = series.map(([label, colour, values], index) => ({
    label,
    data: values.map((y, bucket) => ({ x: (bucket + 0.5) * timeline.bucket_ms, y })),
    borderColor: themed(colour),
    backgroundColor: themed(colour),
    borderDash: [[], [6, 3], [2, 2]][index],
    pointStyle: ["circle", "triangle", "rectRot"][index],
    borderWidth: 1.5,
    pointRadius: 2.5,
  }));
  /** @type {(items: {parsed: {x: number}}[]) => string} */
  const title = ([item]) => `around ${duration(item.parsed.x)}`;
  return {
    type: "line",
    data: { datasets },
    plugins: [faultShading(timeline)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: Object.keys(timeline.faults).length * stripHeight + 6 } },
      interaction: { mode: "index", intersect: false },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, color: themed("--ink") } },
        tooltip: { callbacks: { title } },
      },
      scales: {
        x: {
          type: "linear",
          min: 0,
          max: timeline.ok.length * timeline.bucket_ms,
          grid,
          ticks: { ...ticks, callback: duration },
          title: { display: true, text: clock, color: themed("--dim") },
        },
        y: {
          grid,
          ...axis,
          ticks: { ...ticks, callback: "type" in axis ? duration : figure },
          afterFit: (/** @type {{width: number}} */ scale) => (scale.width = namesWidth),
        },
      },
    },
  };
}

/**
 * @param {import("./types").Timeline} timeline
 * @returns {Plot[]}
 */
function plotsOf(timeline) {
  /** @type {(counts: number[]) => number[]} */
  const rate = (counts) => counts.map((count) => (count * 1000) / timeline.bucket_ms);
  /** @type {(times: (number | null)[]) => (number | null)[]} */
  const positive = (times) => times.map((ms) => (ms === null ? null : Math.max(ms, 0.001)));
  return [
    {
      title: "Calls per second",
      axis: { min: 0 },
      series: [
        ["ok", "--good", rate(timeline.ok)],
        ["refused", "--dim", rate(timeline.fail)],
        ["unknown", "--bad", rate(timeline.info)],
      ],
    },
    {
      title: "Latency of the calls that ended",
      axis: { type: "logarithmic" },
      series: [
        ["median", "--accent", positive(timeline.p50_ms)],
        ["99th percentile", "--bad", positive(timeline.p99_ms)],
      ],
    },
  ];
}

/** @param {import("./types").Timeline} timeline */
function timelineTable(timeline) {
  const width = timeline.bucket_ms;
  const rows = timeline.ok.map((ok, index) => [
    duration(index * width),
    ...[ok, timeline.fail[index], timeline.info[index]].map(figure),
    ...[timeline.p50_ms[index], timeline.p99_ms[index]].map((ms) => (ms === null ? "" : duration(ms))),
    Object.entries(timeline.faults)
      .filter(([, periods]) => periods.some(([from, to]) => from < (index + 1) * width && to >= index * width))
      .map(([name]) => name)
      .join(", "),
  ]);
  const headings = ["from", "ok", "refused", "unknown", "median", "p99", "faults"];
  return chartTable("Calls over time", headings, rows);
}

/**
 * A chart's figures, which are folded away unless there is no Chart.js to draw them.
 * @param {string} label
 * @param {string[]} headings
 * @param {import("./types").Content[][]} rows
 */
export function chartTable(label, headings, rows) {
  const summary = element("summary", { class: "small" }, "The same as a table");
  const details = element("details", {}, summary, table(label, "figures", headings, rows));
  details.open = !window.Chart;
  return details;
}

/**
 * @param {HTMLElement} parent is on the page
 * @param {import("./types").Timeline} timeline
 * @param {boolean} virtual
 */
export function appendCharts(parent, timeline, virtual) {
  const columns = element("div", { class: "charts" });
  const scope = virtual ? "The first trial alone, in virtual time: no measure of speed." : "The whole run.";
  const shading = Object.keys(timeline.faults).length > 0 && " Shaded: a fault was acting on some client or key.";
  parent.append(fragment(element("h3", {}, "Over time"), hint(scope, shading), columns, timelineTable(timeline)));
  const height = plotHeight + Object.keys(timeline.faults).length * stripHeight;
  for (const plot of plotsOf(timeline)) {
    appendChart(columns, plot.title, height, () => chartConfig(timeline, plot, virtual ? "virtual time" : "time"));
  }
}

/**
 * Draws nothing without Chart.js.
 * @param {HTMLElement} parent is on the page
 * @param {string} title
 * @param {number} height
 * @param {() => {data: object, options: object}} config is asked again when the theme changes
 */
export function appendChart(parent, title, height, config) {
  const { Chart } = window;
  if (!Chart) return;
  const canvas = element("canvas", { role: "img", "aria-label": `${title}; a table of it follows` });
  const frame = element("div", { class: "chart" }, canvas);
  frame.style.height = `${height}px`;
  parent.append(element("div", {}, element("p", { class: "small" }, element("b", {}, title)), frame));
  const chart = new Chart(canvas, config());
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    const { data, options } = config();
    Object.assign(chart, { data, options });
    chart.update();
  });
}
