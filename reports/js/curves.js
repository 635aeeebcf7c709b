// A comparison's figures over the number of clients or keys, or over the offered rate.

import { appendChart, chartTable, themed } from "./charts.js";
import { element, fragment, hint } from "./dom.js";
import { counted, duration, figure } from "./format.js";
import { badge } from "./standing.js";

const curveHeight = 280;
const curveColours = ["--accent", "--good", "--doubt", "--bad", "--ink"];
const curveMarks = ["circle", "triangle", "rectRot", "rect"];

/**
 * @typedef {object} Measure
 * @property {import("./types").Measure} name
 * @property {string} title
 * @property {(value: number) => string} show
 * @property {string} [unit] follows a value that stands alone, unless `show` writes one
 */

/** @typedef {{x: number, y: number | null, min?: number, max?: number, missed: boolean, rate: string}} CurvePoint */

/**
 * @param {import("./types").Comparison} comparison
 * @returns {Measure[]}
 */
export function measuresOf({ unit }) {
  const each = unit === "decisions/s" ? "decision" : "success";
  return [
    { name: "throughput", title: unit, show: figure, unit },
    { name: "p99_ms", title: "p99 latency", show: duration },
    { name: "fairness", title: "fairness", show: figure, unit: "of 1" },
    { name: "commands", title: `commands per ${each}`, show: figure, unit: `commands per ${each}` },
    { name: "server_cpu_us", title: `server CPU per ${each}`, show: (us) => `${figure(us)}µs` },
  ];
}

/**
 * @param {import("./types").Spread | undefined} spread
 * @param {Measure["show"]} show
 * @param {boolean} best
 */
export function spreadCell(spread, show, best) {
  if (!spread) return "–";
  return fragment(
    best ? element("b", {}, `★\u00a0${show(spread.median)}`) : show(spread.median),
    spread.samples.length > 1 && element("small", {}, `${show(spread.min)}\u00a0to\u00a0${show(spread.max)}`),
  );
}

/**
 * @param {import("./types").Comparison} comparison
 * @returns {Measure[]}
 */
function measuresByRate(comparison) {
  const [throughput, p99] = measuresOf(comparison);
  return [
    p99,
    { name: "p50_ms", title: "median latency", show: duration },
    { name: "achieved_per_s", title: "achieved iterations/s", show: figure, unit: "iterations/s" },
    throughput,
  ];
}

/**
 * Whether the offered rate was kept. As in the ranking, it counts as missed from half of the rounds on.
 * @param {import("./types").Figures | undefined} figures
 * @param {number} missedRounds
 */
function rateKeeping(figures, missedRounds = 0) {
  const rounds = figures?.achieved_per_s?.samples.length ?? 0;
  if (missedRounds === 0) return { missed: false, rate: rounds > 0 ? "kept" : "" };
  return { missed: 2 * missedRounds >= rounds, rate: `missed in ${missedRounds} of ${rounds}` };
}

/**
 * @param {import("./types").Figures | undefined} figures
 * @param {number | undefined} missedRounds
 */
export function rateCell(figures, missedRounds) {
  const { missed, rate } = rateKeeping(figures, missedRounds);
  return missed ? badge("doubt", rate) : rate || "–";
}

/** @param {import("./types").Contender} recipe */
function curveName({ recipe, safety }) {
  return safety === "safe" ? recipe : `${recipe} (${safety})`;
}

/**
 * A plugin that draws a whisker through each point, from its least repeat to its most.
 * @param {{data: {x: number, min?: number, max?: number}[], borderColor: string}[]} datasets
 */
function whiskers(datasets) {
  return {
    id: "whiskers",
    /** @param {import("./types").DrawnChart} chart */
    beforeDatasetsDraw(chart) {
      const { ctx, scales } = chart;
      ctx.save();
      ctx.globalAlpha = 0.35;
      for (const [index, { data, borderColor }] of datasets.entries()) {
        ctx.fillStyle = chart.isDatasetVisible(index) ? themed(borderColor) : "transparent";
        for (const { x, min, max } of data) {
          if (min === undefined || max === undefined) continue;
          const top = scales.y.getPixelForValue(max);
          ctx.fillRect(scales.x.getPixelForValue(x) - 2, top, 4, scales.y.getPixelForValue(min) - top);
        }
      }
      ctx.restore();
    },
  };
}

/**
 * @param {import("./types").Comparison} comparison
 * @param {import("./types").Vary} vary
 * @param {Measure} measure
 */
function curveLines({ recipes }, { values }, { name }) {
  return recipes.map((recipe, index) => {
    /** @type {CurvePoint[]} */
    const data = values.map((x, point) => {
      const spread = recipe.curve?.[point][name];
      const keeping = rateKeeping(recipe.curve?.[point], recipe.curve_missed_rounds?.[point]);
      return { x, y: spread?.median ?? null, min: spread?.min, max: spread?.max, ...keeping };
    });
    return {
      label: curveName(recipe),
      data,
      borderColor: curveColours[index % curveColours.length],
      borderDash: recipe.safety === "safe" ? [] : [5, 4],
      pointStyle: curveMarks[index % curveMarks.length],
      borderWidth: 2,
      pointRadius: 4,
    };
  });
}

/**
 * A plugin that crosses out each point whose rate was missed.
 * @param {{data: CurvePoint[], borderColor: string}[]} datasets
 */
function missedCrosses(datasets) {
  const arm = 8;
  return {
    id: "missed",
    /** @param {import("./types").DrawnChart} chart */
    afterDatasetsDraw(chart) {
      const { ctx, scales } = chart;
      ctx.save();
      ctx.lineWidth = 2;
      for (const [index, { data, borderColor }] of datasets.entries()) {
        ctx.strokeStyle = themed(borderColor);
        for (const { x, y, missed } of data) {
          if (!missed || y === null || !chart.isDatasetVisible(index)) continue;
          const [across, down] = [scales.x.getPixelForValue(x), scales.y.getPixelForValue(y)];
          ctx.beginPath();
          for (const side of [-arm, arm]) {
            ctx.moveTo(across - arm, down - side);
            ctx.lineTo(across + arm, down + side);
          }
          ctx.stroke();
        }
      }
      ctx.restore();
    },
  };
}

/**
 * @param {import("./types").Vary} vary
 * @param {Measure} measure
 */
function curveTooltip({ key }, { show, unit }) {
  return {
    /** @param {{raw: CurvePoint}[]} items */
    title: ([{ raw }]) => (key === "rate" ? `${figure(raw.x)} iterations/s offered` : counted(raw.x, key.slice(0, -1))),
    /** @param {{raw: CurvePoint, dataset: {label: string}}} item */
    label: ({ raw, dataset }) => `${dataset.label}: ${raw.y === null ? "–" : [show(raw.y), unit].join(" ").trim()}`,
    /** @param {{raw: CurvePoint, dataset: {label: string}}[]} items */
    footer: (items) =>
      items.filter(({ raw }) => raw.rate.startsWith("missed")).map(({ raw, dataset }) => `${dataset.label}: rate ${raw.rate}`),
  };
}

/**
 * @param {import("./types").Comparison} comparison
 * @param {import("./types").Vary} vary
 * @param {Measure} measure
 */
function curveConfig(comparison, vary, measure) {
  const { key, values } = vary;
  const lines = curveLines(comparison, vary, measure);
  const colours = lines.map(({ borderColor }) => themed(borderColor));
  const datasets = lines.map((line, index) => ({ ...line, borderColor: colours[index], backgroundColor: colours[index] }));
  const grid = { color: themed("--line") };
  const ticks = { color: themed("--dim"), maxRotation: 0 };
  /** @type {(text: string) => object} */
  const axisTitle = (text) => ({ display: true, text, color: themed("--dim") });
  const highest = Math.max(...lines.flatMap(({ data }) => data.map(({ max }) => max ?? 0)));
  // Overload multiplies latency by hundreds, which would flatten the rates that were kept.
  const range = key === "rate" && measure.show === duration ? { type: "logarithmic" } : { min: 0 };
  return {
    type: "line",
    data: { datasets },
    plugins: [whiskers(lines), missedCrosses(lines)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      layout: { padding: { top: 8 } },
      interaction: { mode: "index", intersect: false },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, color: themed("--ink") } },
        tooltip: { callbacks: curveTooltip(vary, measure) },
      },
      scales: {
        x: {
          type: "logarithmic",
          min: values[0] / 1.1,
          max: values[values.length - 1] * 1.1,
          grid,
          ticks: { ...ticks, callback: figure },
          afterBuildTicks: (/** @type {{ticks: object[]}} */ scale) => (scale.ticks = values.map((value) => ({ value }))),
          title: axisTitle(key === "rate" ? "offered iterations/s" : key),
        },
        y: {
          ...range,
          suggestedMax: highest,
          grid,
          ticks: { ...ticks, maxTicksLimit: 7, callback: measure.show },
          title: axisTitle(measure.title),
        },
      },
    },
  };
}

/**
 * @param {HTMLElement} parent is on the page
 * @param {import("./types").Comparison} comparison
 * @param {import("./types").Vary} vary
 */
export function appendCurves(parent, comparison, vary) {
  const byRate = vary.key === "rate";
  const measures = byRate ? measuresByRate(comparison) : measuresOf(comparison);
  /** @type {(name: import("./types").Measure) => boolean} */
  const measured = (name) => comparison.recipes.some(({ curve }) => curve?.some((point) => point[name]));
  const openLoop = measured("achieved_per_s");
  const rows = comparison.recipes.flatMap((recipe) =>
    vary.values.map((value, point) => [
      curveName(recipe),
      figure(value),
      ...(openLoop ? [rateCell(recipe.curve?.[point], recipe.curve_missed_rounds?.[point])] : []),
      ...measures.map(({ name, show }) => spreadCell(recipe.curve?.[point][name], show, false)),
    ]),
  );
  const headings = ["recipe", byRate ? "offered iterations/s" : vary.key, ...(openLoop ? ["rate"] : [])];
  const details = chartTable("Curves", [...headings, ...measures.map(({ title }) => title)], rows);
  const columns = element("div", { class: "charts curves" });
  const legend = hint(
    "Medians, with whiskers from the least repeat to the most. Dashed: not shown to be safe.",
    openLoop && " Crossed out: the offered rate was missed, so the true latency is worse.",
  );
  const title = element("h2", {}, byRate ? "Latency against load" : `By the number of ${vary.key}`);
  parent.append(fragment(title, window.Chart && legend, columns, details));
  for (const measure of measures.filter(({ name }) => measured(name))) {
    appendChart(columns, measure.title, curveHeight, () => curveConfig(comparison, vary, measure));
  }
}
