// What every chart has: the page's colours, a table of its figures, and tooltips that the keyboard reaches.

import { element, table } from "./dom.js";
import { stepOfKey } from "./keys.js";

/** @param {string} name of a colour in the style sheet */
export function themed(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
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
 * The points of a chart that have a value, grouped by their place along the x axis.
 * @param {import("./types").Chart} chart
 */
function tooltipStops(chart) {
  const { datasets } = chart.data;
  return Array.from({ length: Math.max(...datasets.map(({ data }) => data.length)) }, (_, index) =>
    datasets.flatMap(({ data }, datasetIndex) =>
      chart.isDatasetVisible(datasetIndex) && typeof data[index]?.y === "number" ? [{ datasetIndex, index }] : [],
    ),
  ).filter((points) => points.length > 0);
}

/**
 * While the chart has the focus, the arrow keys move its tooltip.
 * @param {HTMLCanvasElement} canvas
 * @param {import("./types").Chart} chart
 * @param {HTMLElement} status gets the tooltip's text, for a screen reader
 */
function moveTooltipByKeys(canvas, chart, status) {
  let place = 0;
  /** @param {import("./types").ChartPoint[]} points */
  const point = (points = []) => {
    chart.setActiveElements(points);
    chart.tooltip.setActiveElements(points, { x: 0, y: 0 });
    chart.update();
    const { title = [], body = [], footer = [] } = points.length > 0 ? chart.tooltip : {};
    status.textContent = [...title, ...body.flatMap(({ lines }) => lines), ...footer].join("; ");
  };
  // A click has a tooltip of its own.
  canvas.addEventListener("focus", () => canvas.matches(":focus-visible") && point(tooltipStops(chart)[place]));
  canvas.addEventListener("blur", () => point());
  canvas.addEventListener("keydown", (event) => {
    const stops = tooltipStops(chart);
    const next = stepOfKey(event, place, stops.length);
    if (next === null) return;
    place = next;
    point(stops[place]);
  });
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
  const canvas = element("canvas", {
    role: "img",
    tabindex: "0",
    "aria-label": `${title}. The left and right arrow keys read its points, and a table of it follows`,
  });
  const status = element("span", { role: "status", class: "unseen" });
  const frame = element("div", { class: "chart" }, canvas, status);
  frame.style.height = `${height}px`;
  parent.append(element("div", {}, element("p", { class: "small" }, element("b", {}, title)), frame));
  const chart = new Chart(canvas, config());
  moveTooltipByKeys(canvas, chart, status);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    const { data, options } = config();
    Object.assign(chart, { data, options });
    chart.update();
  });
}
