// A comparison's table of what each recipe survives: in words, with the witnesses and how much was tried.

import { element, fragment, hint, table } from "./dom.js";
import { counted, figure } from "./format.js";
import { findingId, runId } from "./standing.js";

/** @type {Record<import("./types").Survival["outcome"], import("./types").Tone>} */
const survivalTones = { held: "good", excused: "doubt", broken: "bad", unshown: "doubt", moot: "plain" };

/**
 * A cell, with its run if that is on the page.
 * @typedef {object} SurvivalCell
 * @property {import("./types").Survival} survival
 * @property {import("./types").Run | undefined} run
 * @property {number} index of the run on the page
 * @property {string} column
 * @property {string} recipe
 */

/**
 * The check's name as a link to its first witness, and a link to each further one.
 * @param {SurvivalCell} cell
 * @param {string} name
 */
function linkedCheck({ run, index, column, recipe }, name) {
  const check = run?.checks[name];
  if (!check?.witness) return name;
  /** @type {(suffix: string, text: string) => HTMLElement} */
  const link = (suffix, text) => {
    const label = `${suffix ? `${text} of ${name}` : name}: ${recipe}, ${column}`;
    return element("a", { href: `#${findingId(index, name)}${suffix}`, "aria-label": label }, text);
  };
  const others = (check.other_witnesses ?? []).map((_, at) => link(`-${at + 2}`, `witness ${at + 2}`));
  return fragment(link("", name), ...others.flatMap((other, at) => [at === 0 ? " (" : ", ", other]), others.length > 0 && ")");
}

/**
 * @param {SurvivalCell} cell
 * @param {string[]} required
 */
function outcomeLines(cell, required) {
  const { outcome, reason, broken, excused, unjudged = [] } = cell.survival;
  /** @type {(tone: import("./types").Tone, words: string, ...rest: import("./types").Content[]) => HTMLElement} */
  const line = (tone, words, ...rest) => element("div", {}, element("span", { class: `outcome ${tone}` }, words), ...rest);
  /** @type {(names: string[]) => import("./types").Content[]} */
  const checks = (names) => names.flatMap((name, at) => [at === 0 ? " " : ", ", linkedCheck(cell, name)]);
  const limits = excused.filter((name) => required.includes(name));
  const optional = excused.filter((name) => !required.includes(name));
  const survived = outcome === "held" || outcome === "excused";
  // Under load there is always something to show, though safety does not depend on it.
  const gap = outcome === "moot" && cell.column !== "load" ? "does not apply:" : "not shown:";
  return [
    outcome === "held" && line("good", "✓ held"),
    (outcome === "unshown" || outcome === "moot") && line(survivalTones[outcome], gap, ` ${reason ?? ""}`),
    broken.length > 0 && line("bad", "✗ breaks", ...checks(broken)),
    limits.length > 0 && line("doubt", "known limit:", ...checks(limits)),
    optional.length > 0 && line("doubt", "breaks", ...checks(optional), " (not required)"),
    survived && unjudged.length > 0 && element("small", {}, `nothing to judge for ${unjudged.join(", ")}`),
  ];
}

/**
 * How much was tried, as a link to the run.
 * @param {SurvivalCell} cell
 */
function evidenceLine({ survival, run, index, column, recipe }) {
  // A report of an earlier release has these counts only in its runs.
  const evidence =
    survival.evidence ??
    (run && {
      trials: run.trials,
      ok: run.calls.ok,
      refused: run.calls.fail,
      unknown: run.calls.info,
      faults: Object.values(run.faults).reduce((sum, count) => sum + count, 0),
    });
  if (!evidence) return null;
  const { trials, ok, refused, unknown, faults } = evidence;
  const live = survival.mode === "live";
  const words = [
    live ? `${counted(ok + refused + unknown, "call")} in live` : counted(trials, "trial"),
    live && refused > 0 && `${figure(refused)} refused`,
    faults > 0 && counted(faults, "fault"),
  ];
  const text = words.filter(Boolean).join(", ");
  const label = `${text}: ${recipe}, ${column}`;
  return element("small", {}, run ? element("a", { href: `#${runId(index)}`, "aria-label": label }, text) : text);
}

/**
 * What each violated check demands.
 * @param {import("./types").PageData} data
 * @param {SurvivalCell[]} cells
 */
function violatedRules({ promises }, cells) {
  /** @type {Map<string, string>} */
  const rules = new Map();
  for (const { survival, run } of cells) {
    for (const name of [...survival.broken, ...survival.excused]) {
      const rule = run?.checks[name]?.rule ?? promises[name];
      if (rule) rules.set(name, rule);
    }
  }
  return [...rules].map(([name, rule]) => hint(element("b", {}, name), `: ${rule}.`));
}

/**
 * @param {import("./types").PageData} data
 * @param {import("./types").Comparison} comparison
 */
export function survivalSection(data, { columns, recipes, required }) {
  const grid = columns.map((column) =>
    recipes.map(({ recipe, survival: { [column]: survival } }) => {
      const index = (data.kept ?? []).indexOf(survival.run ?? -1);
      return { survival, run: data.runs[index], index, column, recipe };
    }),
  );
  const rows = grid.map((cells, row) => [
    columns[row],
    // On a phone the cells stand under one another, so each names its recipe.
    ...cells.map((cell) =>
      fragment(element("b", { class: "whose" }, cell.recipe), ...outcomeLines(cell, required), evidenceLine(cell)),
    ),
  ]);
  return fragment(
    element("h2", {}, "What each survives"),
    hint("A check leads to its witness, and a count to its run. A known limit is a violation that the scenario tolerates."),
    table("Survival", "survival", ["fault", ...recipes.map(({ recipe }) => recipe)], rows),
    hint(`Required: ${required.join(", ")}.`),
    ...violatedRules(data, grid.flat()),
  );
}
