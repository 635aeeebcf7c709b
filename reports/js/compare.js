// A comparison: its recommendation, and how each recipe fares under load.

import { appendCurves, measuresOf, rateCell, spreadCell } from "./curves.js";
import { bullets, element, fragment, hint, table } from "./dom.js";
import { counted } from "./format.js";
import { badge } from "./standing.js";
import { survivalSection } from "./survival.js";
import { notices } from "./verdict.js";

/**
 * @param {import("./types").Contender} recipe
 * @param {import("./types").Comparison} comparison
 */
function placeBadge({ safety, place, fell_behind: fellBehind }, { recipes }) {
  if (safety === "unsafe") return badge("bad", "✗ unsafe");
  if (safety === "unproven") return badge("doubt", "? unproven");
  if (!place) return badge("plain", "safe");
  if (fellBehind) return badge("doubt", "missed rate");
  const shared = recipes.filter((other) => other.place === place).length > 1;
  return badge(place === 1 ? "good" : "plain", shared ? `${place} (tie)` : String(place));
}

/** @param {import("./types").Comparison} comparison */
function rankingSection(comparison) {
  const measures = measuresOf(comparison);
  const openLoop = comparison.recipes.some(({ figures }) => figures.achieved_per_s);
  const rows = comparison.recipes.map((recipe) => [
    recipe.recipe,
    placeBadge(recipe, comparison),
    ...measures.map(({ name, show }) => spreadCell(recipe.figures[name], show, recipe.best.includes(name))),
    ...(openLoop ? [rateCell(recipe.figures, recipe.missed_rounds)] : []),
  ]);
  const headings = ["recipe", "place", ...measures.map(({ title }) => title), ...(openLoop ? ["rate"] : [])];
  return fragment(
    element("h2", {}, "Under load"),
    table("Ranking", "matrix", headings, rows),
    hint("The median, over the least and most of the repeats. ★ No safe recipe beats it by more than the noise."),
  );
}

/**
 * @param {HTMLElement} parent is on the page
 * @param {import("./types").PageData} data
 * @param {import("./types").Comparison} comparison
 */
export function appendComparison(parent, data, comparison) {
  // An earlier release wrote no headline, but its conclusion opens with the winner.
  const title = comparison.headline ?? comparison.conclusion[0];
  const undecided = data.verdict === "inconclusive" || comparison.recommended?.length === 0;
  const tone = undecided ? "doubt" : "advice";
  const setting = [comparison.scenario, comparison.server, comparison.load, counted(comparison.repeats, "repeat")];
  document.title = `${title} (lockstep compare)`;
  parent.append(
    fragment(
      element(
        "header",
        { class: data.verdict === "fail" ? "bad" : tone },
        element("h1", {}, title),
        bullets(comparison.conclusion.filter((sentence) => sentence !== title)),
        hint(["lockstep compare", ...setting].join(" · ")),
      ),
      ...comparison.notes.map((note) => element("p", { class: "notice doubt" }, note)),
      ...notices(data),
      rankingSection(comparison),
    ),
  );
  if (comparison.vary) appendCurves(parent, comparison, comparison.vary);
  parent.append(survivalSection(data, comparison));
}
