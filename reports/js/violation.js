// One violation: what happened, the damage, the picture, the commands, and how to see it again.

import { card, element, fragment, hint, scroller, tableOfRows } from "./dom.js";
import { counted, figure, namingOf } from "./format.js";
import { appendPicture } from "./picture.js";
import { replayAdvice } from "./replay.js";
import { qualifiersOf, toleratedCounts, violatedBadge, whyAllowed, witnessCause } from "./standing.js";

/** @param {import("./types").Finding} finding */
function damageTiles({ run, check, witness }) {
  /** @type {(amount: string, what: string, scope: string) => HTMLElement} */
  const tile = (amount, what, scope) =>
    element("div", {}, element("b", {}, amount), ` ${what}`, element("small", {}, scope));
  const scope = run.mode === "sim" ? `in the whole run, ${counted(run.trials, "trial")}` : "in the whole run";
  const causes = toleratedCounts(check);
  const tolerated = check.tolerated > 0 ? `; ${figure(check.tolerated)} tolerated${causes && `: ${causes}`}` : "";
  return element(
    "div",
    { class: "damage" },
    ...(witness.picture?.damage ?? []).map(({ amount, what }) => tile(amount, what, "in the example below")),
    tile(figure(check.violations), check.violations === 1 ? "violation" : "violations", scope + tolerated),
  );
}

/**
 * @param {import("./types").StoryLine} line
 * @param {import("./types").Naming} naming
 */
function storyRow(line, { when, who }) {
  if (line.omitted) return element("tr", { class: "gap" }, element("td", { colspan: "5" }, `⋮ ${line.text}`));
  const repeats = line.repeats ? ` (${figure(line.repeats)} times)` : "";
  const command = line.kind === "command";
  return element(
    "tr",
    { class: line.kind },
    element("td", { class: "dim" }, when(line.time)),
    element("td", {}, who(line.process)),
    element("td", { class: "dim" }, command ? line.f : line.kind === "fault" && "fault"),
    element("td", { class: "code command", colspan: command ? "1" : "2" }, line.text, !command && repeats),
    command && element("td", { class: "code" }, line.reply, repeats),
  );
}

/** @param {import("./types").Witness} witness */
function storyTable(witness) {
  const { story, omitted_lines: omitted } = witness;
  if (!story) return hint("Left out of this page for size; report.json has it.");
  if (story.length === 0) return hint("No command belongs to it.");
  const rows = story.map((line) => storyRow(line, namingOf(witness)));
  return fragment(
    scroller("Commands", "story", tableOfRows(["time", "who", "call", "command", "reply"], rows)),
    omitted > 0 && hint(`${counted(omitted, "more line")} in the history.`),
  );
}

/**
 * @param {import("./types").Finding} finding
 * @param {string | undefined} promise what its check demands
 */
export function violationCard(finding, promise) {
  const { id, run, name, check, witness } = finding;
  const allowed = whyAllowed(check, witness);
  const cause = witnessCause(witness) || (witness !== check.witness && "another example");
  const title = [
    violatedBadge(allowed !== null),
    element("b", {}, name),
    cause && element("b", { class: "cause" }, cause),
    element("span", {}, run.recipe),
    element("span", { class: "dim small" }, [run.scenario, qualifiersOf(check, witness)].filter(Boolean).join(" · ")),
  ];
  return card(id, title, (body) => {
    body.append(
      fragment(
        element("p", { class: "lead prose" }, witness.summary),
        witness.fix && element("p", { class: "fix prose" }, element("b", {}, "Usual fix: "), witness.fix),
        promise && hint(`The rule: ${promise}.`),
        allowed && hint(`This does not fail the run${check.fails ? " by itself" : ""}: ${allowed[1]}.`),
        damageTiles(finding),
        witness.picture === null && hint("Its picture is left out of this page for size."),
      ),
    );
    if (witness.picture) appendPicture(body, witness.picture, namingOf(witness));
    if (run.mode === "jepsen") {
      body.append(element("h3", {}, "The calls around it"), storyTable(witness));
      return;
    }
    body.append(
      element("h3", {}, "What Redis was sent", run.mode === "sim" && ` (trial ${witness.trial}, virtual time)`),
      storyTable(witness),
      element("h3", {}, "See it again"),
      replayAdvice(finding),
    );
  });
}
