// A comparison's figures over the number of clients or keys.

import { appendChart, chartTable, themed } from "./charts.js";
import { element, fragment, hint } from "./dom.js";
import { duration, figure } from "./format.js";

const curveHeight = 280;
const curveColours = ["--accent", "--good", "--doubt", "--bad", "--ink"];
const curveMarks = ["circle", "triangle", "rectRot", "rect"];

/** @typedef {{name: import("./types").Measure, title: string, show: (value: number) => string}} Measure */

/**
 * @param {import("./types").Comparison} comparison
 * @returns {Measure[]}
 */
export function measuresOf({ unit }) {
  const each = unit === "decisions/s" ? "decision" : "success";
  return [
    { name: "throughput", title: unit, show: figure },
    { name: "p99_ms", title: "p99 latency", show: duration },
    { name: "fairness", title: "fairness", show: figure },
    { name: "commands", title: `commands per ${each}`, show: figure },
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
function curveConfig({ recipes }, { key, values }, { name, show }) {
  const lines = recipes.map((recipe, index) => ({
    label: curveName(recipe),
    data: values.map((x, point) => {
      const spread = recipe.curve?.[point][name];
      return { x, y: spread?.median ?? null, min: spread?.min, max: spread?.max };
    }),
    borderColor: curveColours[index % curveColours.length],
    borderDash: recipe.safety === "safe" ? [] : [5, 4],
    pointStyle: curveMarks[index % curveMarks.length],
    borderWidth: 2,
    pointRadius: 4,
  }));
  const colours = lines.map(({ borderColor }) => themed(borderColor));
  const datasets = lines.map((line, index) => ({ ...line, borderColor: colours[index], backgroundColor: colours[index] }));
  const grid = { color: themed("--line") };
  const ticks = { color: themed("--dim"), maxRotation: 0 };
  const highest = Math.max(...lines.flatMap(({ data }) => data.map(({ max }) => max ?? 0)));
  return {
    type: "line",
    data: { datasets },
    plugins: [whiskers(lines)],
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: { legend: { position: "bottom", labels: { usePointStyle: true, color: themed("--ink") } } },
      scales: {
        x: {
          type: "logarithmic",
          min: values[0] / 1.1,
          max: values[values.length - 1] * 1.1,
          grid,
          ticks: { ...ticks, callback: figure },
          afterBuildTicks: (/** @type {{ticks: object[]}} */ scale) => (scale.ticks = values.map((value) => ({ value }))),
          title: { display: true, text: key, color: themed("--dim") },
        },
        y: { min: 0, suggestedMax: highest, grid, ticks: { ...ticks, maxTicksLimit: 7, callback: show } },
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
  const measures = measuresOf(comparison);
  const rows = comparison.recipes.flatMap((recipe) =>
    vary.values.map((value, point) => [
      curveName(recipe),
      figure(value),
      ...measures.map(({ name, show }) => spreadCell(recipe.curve?.[point][name], show, false)),
    ]),
  );
  const details = chartTable("Curves", ["recipe", vary.key, ...measures.map(({ title }) => title)], rows);
  const columns = element("div", { class: "charts curves" });
  const legend = window.Chart && hint("Medians, with whiskers from the least repeat to the most. Dashed: not shown to be safe.");
  parent.append(fragment(element("h2", {}, `By the number of ${vary.key}`), legend, columns, details));
  for (const measure of measures) {
    if (!comparison.recipes.some(({ curve }) => curve?.some((point) => point[measure.name]))) continue;
    appendChart(columns, measure.title, curveHeight, () => curveConfig(comparison, vary, measure));
  }
}
