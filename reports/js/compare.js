// A comparison: its conclusion, and the table of what each recipe survives and how it fares under load.

import { appendCurves, measuresOf, spreadCell } from "./curves.js";
import { bullets, element, fragment, hint, table } from "./dom.js";
import { counted } from "./format.js";
import { badge, findingId, runId, verdictLooks } from "./standing.js";
import { notices } from "./verdict.js";

/** @type {Record<import("./types").Survival["outcome"], [import("./types").Tone, string, string]>} */
const survivalLooks = {
  held: ["good", "✓", "every check held"],
  excused: ["doubt", "", "violated, but tolerated or not required"],
  broken: ["bad", "✗", "a required check broke"],
  unshown: ["doubt", "?", "not shown"],
  moot: ["plain", "–", "nothing to show"],
};

/** @param {import("./types").Comparison} comparison */
function violatedChecks({ recipes }) {
  const cells = recipes.flatMap((recipe) => Object.values(recipe.survival));
  return [...new Set(cells.flatMap((cell) => [...cell.broken, ...cell.excused]))].sort();
}

/** @param {number} index */
function letterAt(index) {
  return String.fromCharCode("A".charCodeAt(0) + (index % 26));
}

/**
 * @param {import("./types").Survival} cell
 * @param {string[]} checks those that have a letter
 * @param {number} run its place on the page; -1 if it is not there
 */
function survivalMark(cell, checks, run) {
  const [tone, sign, meaning] = survivalLooks[cell.outcome];
  /** @type {(names: string[]) => string} */
  const letters = (names) => names.map((name) => letterAt(checks.indexOf(name))).sort().join("");
  const violated = [...cell.broken, ...cell.excused];
  const target = violated.length > 0 ? findingId(run, violated[0]) : runId(run);
  const mark = badge(tone, sign + letters(cell.broken) + letters(cell.excused).toLowerCase(), run < 0 ? "" : target);
  mark.title = [meaning, cell.reason ?? violated.join(", ")].filter(Boolean).join(": ");
  mark.setAttribute("aria-label", mark.title);
  return mark;
}

/**
 * @param {import("./types").Contender} recipe
 * @param {import("./types").Comparison} comparison
 */
function placeBadge({ safety, place }, { recipes }) {
  if (safety === "unsafe") return badge("bad", "✗ unsafe");
  if (safety === "unproven") return badge("doubt", "? unproven");
  if (!place) return badge("plain", "safe");
  const shared = recipes.filter((other) => other.place === place).length > 1;
  return badge(place === 1 ? "good" : "plain", shared ? `${place} (tie)` : String(place));
}

/**
 * @param {import("./types").Comparison} comparison
 * @param {number[]} kept the report's indexes of the runs on the page
 */
function comparisonTable(comparison, kept) {
  const { columns, recipes } = comparison;
  const checks = violatedChecks(comparison);
  const measures = measuresOf(comparison);
  /** @type {(cells: import("./types").Survival[]) => string} */
  const ifLive = (cells) => (cells.every((cell) => cell.mode === "live") ? " (live)" : "");
  const faults = columns.map((name) =>
    element("span", { class: "upright" }, name + ifLive(recipes.map((recipe) => recipe.survival[name]))),
  );
  const rows = recipes.map((recipe) => [
    recipe.recipe + ifLive(Object.values(recipe.survival)),
    placeBadge(recipe, comparison),
    ...columns.map((name) => survivalMark(recipe.survival[name], checks, kept.indexOf(recipe.survival[name].run ?? -1))),
    ...measures.map(({ name, show }) => spreadCell(recipe.figures[name], show, recipe.best.includes(name))),
  ]);
  const violated = checks.map((name, index) => `${letterAt(index)} ${name}`).join(", ");
  return fragment(
    table("Comparison", "matrix", ["recipe", "place", ...faults, ...measures.map(({ title }) => title)], rows),
    hint(
      "✓ every check held; ✗ a required check broke; ? not shown; – nothing to show. From sim, unless marked live. ",
      violated && `Violated: ${violated}. A small letter: tolerated, or not required. `,
      `Follow a mark to its witness or run. Required: ${comparison.required.join(", ")}.`,
    ),
    hint("Figures: the median, over the least and most of the repeats. ★ No safe recipe beats it by more than the noise."),
  );
}

/**
 * @param {HTMLElement} parent is on the page
 * @param {import("./types").PageData} data
 * @param {import("./types").Comparison} comparison
 */
export function appendComparison(parent, data, comparison) {
  const safe = comparison.recipes.filter((recipe) => recipe.safety === "safe").length;
  const [tone, word] = verdictLooks[data.verdict];
  const share = `${safe} of ${counted(comparison.recipes.length, "recipe")} shown to be safe`;
  const setting = [comparison.scenario, comparison.server, comparison.load, counted(comparison.repeats, "repeat")];
  parent.append(
    fragment(
      element(
        "header",
        { class: tone },
        element("h1", {}, `${word}: ${share}`),
        bullets(comparison.conclusion),
        hint(["lockstep compare", ...setting].join(" · ")),
      ),
      ...comparison.notes.map((note) => element("p", { class: "notice doubt" }, note)),
      ...notices(data),
      element("h2", {}, "What each survives, and how it fares under load"),
      comparisonTable(comparison, data.kept ?? []),
    ),
  );
  if (comparison.vary) appendCurves(parent, comparison, comparison.vary);
}
