// What a result means for the verdict, in a sign, a word and a colour.

import { element } from "./dom.js";
import { figure } from "./format.js";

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

/** @param {string} cause the name of a fault, or "stall" */
function toleratorName(cause) {
  return cause === "stall" ? "a machine stall" : cause;
}

/**
 * "gc-pause (12), a machine stall (1)", the commonest first. Empty if an older report does not say.
 * @param {import("./types").Check} check
 */
export function toleratedCounts(check) {
  return commonestFirst(check.tolerated_by)
    .map(([cause, count]) => `${toleratorName(cause)} (${figure(count)})`)
    .join(", ");
}

/** @param {Record<string, number>} [counts] */
function commonestFirst(counts = {}) {
  return Object.entries(counts).sort(([, a], [, b]) => b - a);
}

/**
 * @param {string[]} causes
 * @param {import("./types").Check} check
 * @returns {[string, string]}
 */
function toleratedAfter(causes, check) {
  if (causes.length === 0) {
    return ["tolerated", "it followed a fault listed under [tolerate], or a machine stall; this report does not say which"];
  }
  const names = causes.map(toleratorName);
  const few = names.length > 3 ? [...names.slice(0, 2), `${names.length - 2} more`] : names;
  const either = new Intl.ListFormat("en-GB", { type: "disjunction" });
  const faults = causes.filter((cause) => cause !== "stall");
  const reasons = [
    faults.length > 0 && `it followed ${either.format(faults)}, which ${check.allowed_by ?? "[tolerate]"} allows`,
    causes.includes("stall") && "the machine stalled, and kept lockstep or the server from running",
  ];
  return [`tolerated after ${either.format(few)}`, reasons.filter(Boolean).join("; or ")];
}

/**
 * Why a violation does not fail its run, in a few words and in a sentence; null if it does.
 * @param {import("./types").Check} check
 * @param {import("./types").Witness} [witness] to ask about this one alone
 * @returns {[string, string] | null}
 */
export function whyAllowed(check, witness) {
  if (witness?.tolerated_by) return toleratedAfter([witness.tolerated_by], check);
  if (check.fails && !check.expected) return null;
  if (check.tolerated === check.violations) {
    return toleratedAfter(commonestFirst(check.tolerated_by).map(([cause]) => cause), check);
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
  if (check.result === "violated") return violatedBadge(whyAllowed(check) !== null, target);
  if (check.fails) return badge("bad", "✗ not violated", target);
  if (check.result === "held") return badge("good", "✓ held");
  if (check.result === "skipped") return badge("plain", "– n/a");
  return badge(check.required ? "doubt" : "plain", "? unknown", target);
}

/**
 * @param {boolean} allowed
 * @param {string} [target]
 */
export function violatedBadge(allowed, target) {
  return allowed ? badge("doubt", "! violated", target) : badge("bad", "✗ violated", target);
}

/**
 * The small print beside a check's badge.
 * @param {import("./types").Check} check
 * @param {import("./types").Witness} [witness] if the badge is of this one alone
 */
export function qualifiersOf(check, witness) {
  const words = [];
  if (check.result === "violated") words.push(whyAllowed(check, witness)?.[0]);
  if (check.fails && check.expected) words.push("a violation was expected");
  if (check.change && !words.includes("known")) words.push(check.change === "mended" ? "fixed" : check.change);
  return words.filter(Boolean).join(", ");
}

/**
 * "with no fault", "after delay and gc-pause". Empty if it is not shrunk, since its cause is then not known.
 * @param {import("./types").Witness} witness
 */
export function witnessCause({ causes }) {
  if (!causes) return "";
  return causes.length === 0 ? "with no fault" : `after ${new Intl.ListFormat("en-GB").format(causes)}`;
}

/**
 * Its scenario, server and mode, as far as the runs differ in them.
 * @param {import("./types").Run} run
 * @param {import("./types").Run[]} runs
 */
export function settingOf(run, runs) {
  return /** @type {const} */ (["scenario", "server", "mode"])
    .filter((field) => runs.some((other) => other[field] !== run[field]))
    .map((field) => run[field]);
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
 * Every witness of a check. The first has the check's id, and the others that id with "-2", "-3" and so on.
 * @param {import("./types").Run} run
 * @param {number} index of the run
 * @param {string} name of the check
 * @returns {import("./types").Finding[]}
 */
export function findingsOfCheck(run, index, name) {
  const check = run.checks[name];
  return (check.witness ? [check.witness, ...(check.other_witnesses ?? [])] : []).map((witness, place) => ({
    id: findingId(index, name) + (place === 0 ? "" : `-${place + 1}`),
    run,
    name,
    check,
    witness,
  }));
}

/**
 * Every witness: first those that fail a run, then the expected and known ones, then the rest.
 * @param {import("./types").Run[]} runs
 * @returns {import("./types").Finding[]}
 */
export function findingsOf(runs) {
  /** @param {import("./types").Finding} finding */
  const rank = ({ check, witness }) => {
    if (witness.tolerated_by) return 2;
    if (check.fails) return 0;
    return check.required && check.violations > check.tolerated ? 1 : 2;
  };
  return runs
    .flatMap((run, index) => Object.keys(run.checks).flatMap((name) => findingsOfCheck(run, index, name)))
    .sort((a, b) => rank(a) - rank(b));
}
