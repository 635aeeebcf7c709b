// What a result means for the verdict, in a sign, a word and a colour.

import { element } from "./dom.js";

/**
 * @param {import("./types").Tone} tone
 * @param {string} text
 * @param {string} [target] the id of the card that it links to
 */
export function badge(tone, text, target) {
  const attributes = { class: `badge ${tone}` };
  return target ? element("a", { ...attributes, href: `#${target}` }, text) : element("span", attributes, text);
}

/** @type {Record<import("./types").Verdict, [import("./types").Tone, string]>} */
export const verdictLooks = {
  pass: ["good", "✓ pass"],
  fail: ["bad", "✗ FAIL"],
  inconclusive: ["doubt", "? inconclusive"],
  skipped: ["plain", "– skipped"],
};

/** @param {import("./types").Verdict} verdict */
export function verdictBadge(verdict) {
  return badge(...verdictLooks[verdict]);
}

/**
 * Why a violation does not fail its run, in a word and in a sentence; null if it does.
 * @param {import("./types").Check} check
 * @returns {[string, string] | null}
 */
export function whyAllowed(check) {
  if (check.fails && !check.expected) return null;
  if (check.tolerated === check.violations) {
    return ["tolerated", "each violation followed a fault listed under [tolerate], or a stall of the machine"];
  }
  if (check.expected) return ["expected", "the scenario's [expect] says that this recipe breaks this check"];
  if (!check.required) return ["not required", "the scenario does not require this check"];
  return ["known", "the baseline has the same violation"];
}

/**
 * @param {import("./types").Check} check
 * @param {string} [target]
 */
export function checkBadge(check, target) {
  if (check.result === "violated") {
    return whyAllowed(check) ? badge("doubt", "! violated", target) : badge("bad", "✗ violated", target);
  }
  if (check.fails) return badge("bad", "✗ not violated", target);
  if (check.result === "held") return badge("good", "✓ held");
  if (check.result === "skipped") return badge("plain", "– n/a");
  return badge(check.required ? "doubt" : "plain", "? unknown", target);
}

/**
 * The small print beside a check's badge.
 * @param {import("./types").Check} check
 */
export function qualifiersOf(check) {
  const words = [];
  if (check.result === "violated") words.push(whyAllowed(check)?.[0]);
  if (check.fails && check.expected) words.push("a violation was expected");
  if (check.change && !words.includes("known")) words.push(check.change === "mended" ? "fixed" : check.change);
  return words.filter(Boolean).join(", ");
}

/** @param {import("./types").Result} result */
export function gateBadge(result) {
  if (result === "violated") return badge("bad", "✗ missed");
  if (result === "skipped") return badge("plain", "– n/a");
  return result === "held" ? badge("good", "✓ met") : badge("doubt", "? unknown");
}

/** @param {number} index of the run */
export function runId(index) {
  return `run-${index + 1}`;
}

/**
 * @param {number} index of the run
 * @param {string} check
 */
export function findingId(index, check) {
  return `${runId(index)}-${encodeURIComponent(check)}`;
}

/**
 * Every violation: first those that fail a run, then the expected and known ones, then the rest.
 * @param {import("./types").Run[]} runs
 * @returns {import("./types").Finding[]}
 */
export function findingsOf(runs) {
  /** @param {import("./types").Finding} finding */
  const rank = ({ check }) => {
    if (check.fails) return 0;
    return check.required && check.violations > check.tolerated ? 1 : 2;
  };
  return runs
    .flatMap((run, index) =>
      Object.entries(run.checks).flatMap(([name, check]) =>
        check.witness ? [{ id: findingId(index, name), run, name, check, witness: check.witness }] : [],
      ),
    )
    .sort((a, b) => rank(a) - rank(b));
}
