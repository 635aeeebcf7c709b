// Throughput and latency over time, with the periods of the faults. Charts, tooltips and the table are all made
// from the same series, so they cannot disagree.

import { appendChart, chartTable, themed } from "./charts.js";
import { element, fragment, hint } from "./dom.js";
import { duration, perSecond } from "./format.js";

const stripHeight = 15;
const plotHeight = 210;
const namesWidth = 92;
// The report rounds latencies to this, and a logarithmic axis has no zero.
const leastLatencyMs = 0.001;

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
 * @property {(value: number) => string} show with its unit
 * @property {{label: string, colour: string, values: (number | null)[]}[]} series
 */

/**
 * Each outcome has its own axis, because refusals often outnumber the rest a hundred times.
 * @param {import("./types").Timeline} timeline
 * @returns {Plot[]}
 */
function plotsOf(timeline) {
  /** @type {(title: string, label: string, colour: string, counts: number[]) => Plot} */
  const rates = (title, label, colour, counts) => ({
    title,
    axis: { min: 0 },
    show: perSecond,
    series: [{ label, colour, values: counts.map((count) => (count * 1000) / timeline.bucket_ms) }],
  });
  /** @type {(times: (number | null)[]) => (number | null)[]} */
  const positive = (times) => times.map((ms) => (ms === null ? null : Math.max(ms, leastLatencyMs)));
  return [
    rates("Calls that ended ok, per second", "ok", "--good", timeline.ok),
    rates("Refused calls, per second", "refused", "--dim", timeline.fail),
    rates("Calls with an unknown outcome, per second", "unknown", "--bad", timeline.info),
    {
      title: "Latency of all calls, on a logarithmic axis",
      axis: { type: "logarithmic" },
      show: (ms) => (ms === leastLatencyMs ? "≤" : "") + duration(ms),
      series: [
        { label: "p50 latency", colour: "--accent", values: positive(timeline.p50_ms) },
        { label: "p99 latency", colour: "--bad", values: positive(timeline.p99_ms) },
      ],
    },
  ];
}

/**
 * @param {import("./types").Timeline} timeline
 * @param {number} index
 */
function bucketText({ bucket_ms: width }, index) {
  return `${duration(index * width)} to ${duration((index + 1) * width)}`;
}

/**
 * @param {import("./types").Timeline} timeline
 * @param {number} index of a bucket
 */
function faultsDuring({ faults, bucket_ms: width }, index) {
  return Object.entries(faults)
    .filter(([, periods]) => periods.some(([from, to]) => from < (index + 1) * width && to >= index * width))
    .map(([name]) => name);
}

/**
 * @param {import("./types").Timeline} timeline
 * @param {Plot} plot
 * @param {string} clock
 */
function timelineConfig(timeline, { axis, show, series }, clock) {
  const grid = { color: themed("--line") };
  const ticks = { color: themed("--dim"), maxRotation: 0, maxTicksLimit: 7, includeBounds: false };
  const datasets = series.map(({ label, colour, values }, index) => ({
    label,
    data: values.map((y, bucket) => ({ x: (bucket + 0.5) * timeline.bucket_ms, y })),
    borderColor: themed(colour),
    backgroundColor: themed(colour),
    borderDash: [[], [6, 3]][index],
    pointStyle: ["circle", "triangle"][index],
    borderWidth: 1.5,
    pointRadius: 2,
  }));
  /** @type {import("./types").TooltipTexts} */
  const callbacks = {
    title: ([item]) => bucketText(timeline, item.dataIndex),
    label: ({ dataset, parsed }) => `${dataset.label}: ${show(parsed.y)}`,
    footer: ([item]) => faultsDuring(timeline, item.dataIndex),
  };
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
        legend: {
          display: series.length > 1,
          position: "bottom",
          labels: { usePointStyle: true, color: themed("--ink") },
        },
        tooltip: { callbacks },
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
          ticks: { ...ticks, callback: show },
          afterFit: (/** @type {{width: number}} */ scale) => (scale.width = namesWidth),
        },
      },
    },
  };
}

/**
 * @param {import("./types").Timeline} timeline
 * @param {Plot[]} plots
 */
function timelineTable(timeline, plots) {
  const columns = plots.flatMap(({ series, show }) => series.map((each) => ({ ...each, show })));
  const rows = timeline.ok.map((_, index) => [
    bucketText(timeline, index),
    ...columns.map(({ values, show }) => {
      const value = values[index];
      return value === null ? "–" : show(value);
    }),
    faultsDuring(timeline, index).join(", "),
  ]);
  return chartTable("Calls over time", ["time", ...columns.map(({ label }) => label), "faults"], rows);
}

/**
 * @param {HTMLElement} parent is on the page
 * @param {import("./types").Timeline} timeline
 * @param {boolean} virtual
 */
export function appendTimeline(parent, timeline, virtual) {
  const plots = plotsOf(timeline);
  const columns = element("div", { class: "charts" });
  const faults = Object.keys(timeline.faults).length;
  const reading = hint(
    virtual ? "The first trial alone, in virtual time: no measure of speed." : "The whole run.",
    ` Each point covers ${duration(timeline.bucket_ms)}; the last may be partly empty, and so read low.`,
    faults > 0 && " Shaded: a fault was acting on some client or key.",
  );
  parent.append(fragment(element("h3", {}, "Over time"), reading, columns, timelineTable(timeline, plots)));
  const clock = virtual ? "virtual time" : "time";
  // That nothing ended ok is worth a chart; that nothing was refused is not.
  for (const plot of plots.filter(({ series }, index) => index === 0 || series[0].values.some(Boolean))) {
    appendChart(columns, plot.title, plotHeight + faults * stripHeight, () => timelineConfig(timeline, plot, clock));
  }
}
