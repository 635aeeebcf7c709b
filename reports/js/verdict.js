// The head of the page: the verdict, and what decided it.

import { bullets, element, fragment, hint } from "./dom.js";
import { counted, effort, figure } from "./format.js";
import { hasSpeed } from "./speed.js";
import { findingsOfCheck, runId, verdictLooks, whyAllowed, witnessCause } from "./standing.js";

const mostCauses = 5;
// So that the speed figures are on the first screen.
const mostCausesAboveSpeed = 3;

/** @param {[string, string][]} links each a text and the id of its card */
function linkList(links) {
  return fragment(...links.flatMap(([text, id]) => [", ", element("a", { href: `#${id}` }, text)]).slice(1));
}

/**
 * One witness's summary, and a link to each cause that fails the run.
 * @param {import("./types").Finding[]} findings of one check
 */
function breachLine(findings) {
  const failing = findings.filter(({ check, witness }) => !whyAllowed(check, witness));
  const { id, run, name, witness } = failing[0] ?? findings[0];
  const causes = linkList(failing.map((each, place) => [witnessCause(each.witness) || `example ${place + 1}`, each.id]));
  return fragment(
    element("span", {}, linkList([[`${run.recipe} breaks ${name}`, id]]), `: ${witness.summary}`),
    (failing.length > 1 || failing[0]?.witness.causes) && element("div", { class: "small" }, "It happens ", causes, "."),
  );
}

/**
 * What keeps a run from passing.
 * @param {import("./types").Run} run
 * @param {number} index
 */
function causesOf(run, index) {
  const broken = Object.entries(run.checks).filter(([, check]) => check.witness && !whyAllowed(check));
  return [
    ...broken.map(([name]) => breachLine(findingsOfCheck(run, index, name))),
    ...run.reasons.map((text) => element("span", {}, linkList([[run.recipe, runId(index)]]), `: ${text}`)),
  ];
}

/** @param {import("./types").PageData} data */
function headline({ verdict, verdicts }) {
  const total = Object.values(verdicts).reduce((sum, count) => sum + count, 0);
  const share = total === 1 ? "the run" : `${figure(verdicts[verdict] ?? total)} of ${counted(total, "run")}`;
  if (verdict === "fail") return `✗ Fail: ${share} failed`;
  return verdict === "pass" ? `✓ Pass: ${share} passed` : `? Inconclusive: ${share} proved too little`;
}

/**
 * So that nobody reads a pass as "two holders never happened".
 * @param {import("./types").Finding[]} findings
 */
function allowedLine(findings) {
  /** @type {Map<string, string>} */
  const firsts = new Map();
  for (const { id, name, check } of findings) {
    const text = `${name} (${whyAllowed(check)?.[0]})`;
    if (whyAllowed(check) && !firsts.has(text)) firsts.set(text, id);
  }
  return firsts.size > 0 && element("p", { class: "small" }, "Violated without failing a run: ", linkList([...firsts]), ".");
}

/** @param {import("./types").PageData} data */
function scopeLine({ runs, verdicts }) {
  /** @type {(noun: string, values: string[]) => string} */
  const few = (noun, values) => {
    const distinct = [...new Set(values)];
    return distinct.length > 3 ? counted(distinct.length, noun) : distinct.join(", ");
  };
  const modes = { sim: "sim (virtual clock)", live: "live (real time)", jepsen: "a Jepsen history" };
  const counts = Object.entries(verdicts).map(([verdict, count]) => `${figure(count)} ${verdict}`);
  return hint(
    [
      "lockstep",
      few("scenario", runs.map((run) => run.scenario)),
      few("server", runs.map((run) => run.server)),
      few("mode", runs.map((run) => modes[run.mode])),
      effort(runs),
      counts.join(", "),
    ].join(" · "),
  );
}

/** @param {import("./types").PageData} data */
export function notices({ shard, runs, left_out: leftOut }) {
  const lacking = Object.entries(leftOut).map(([noun, count]) =>
    counted(count, noun, noun === "story" ? "stories" : undefined),
  );
  return [
    runs.some((run) => run.interrupted) && "Interrupted: this report covers only what ran until then.",
    runs.some((run) => run.load?.bottleneck || run.load?.open_loop?.unserved) &&
      "A rate was not met, or lockstep itself limited the load. Read the runs' warnings before their figures.",
    shard && `This is shard ${shard.index} of ${shard.count}. Only lockstep merge gives the verdict of all the trials.`,
    lacking.length > 0 &&
      `To stay under 5 MB this page leaves out ${lacking.join(", ")}, failures last. report.json has them all.`,
  ].map((text) => text && element("p", { class: "notice doubt" }, text));
}

/**
 * @param {import("./types").PageData} data
 * @param {import("./types").Finding[]} findings
 */
export function verdictSection(data, findings) {
  const causes = ["fail", "inconclusive", ...(data.verdict === "inconclusive" ? ["skipped"] : [])].flatMap((verdict) =>
    data.runs.flatMap((run, index) => (run.verdict === verdict ? causesOf(run, index) : [])),
  );
  const spotless = data.verdict === "pass" && findings.length === 0 && !data.left_out.run;
  const brief = data.runs.some(hasSpeed);
  const most = brief ? mostCausesAboveSpeed : mostCauses;
  const banner = element(
    "header",
    { class: verdictLooks[data.verdict][0] + (brief ? " brief" : "") },
    element("h1", {}, headline(data)),
    data.verdict === "inconclusive" && element("p", {}, "Nothing failed, but that is no evidence that it works:"),
    bullets(causes.slice(0, most)),
    causes.length > most && element("p", {}, `And ${figure(causes.length - most)} more, below.`),
    spotless && element("p", {}, "No check was violated."),
    allowedLine(findings),
    scopeLine(data),
  );
  return fragment(banner, ...notices(data));
}
