// Puts the page together, and follows its links.

import { appendComparison } from "./compare.js";
import { element, fragment, hint, openCard } from "./dom.js";
import { matrixSection } from "./matrix.js";
import { runCard } from "./run.js";
import { speedSection } from "./speed.js";
import { findingsOf, runId } from "./standing.js";
import { verdictSection } from "./verdict.js";
import { violationCard } from "./violation.js";

const mostOpened = 3;

/** @param {string} hash */
function goTo(hash) {
  const details = openCard(hash.slice(1));
  details?.querySelector("summary")?.focus({ preventScroll: true });
  details?.scrollIntoView();
}

/**
 * @param {HTMLElement} main
 * @param {import("./types").PageData} data
 */
function drawPage(main, data) {
  const findings = findingsOf(data.runs);
  const shrunk =
    findings.some(({ run }) => run.mode === "sim") && " In sim it is shrunk, so its damage is small, not the worst.";
  document.title = `${data.verdict}: lockstep report`;
  main.replaceChildren();
  if (data.comparison) appendComparison(main, data, data.comparison);
  else main.append(fragment(verdictSection(data, findings), speedSection(data.runs), matrixSection(data)));
  main.append(
    fragment(
      findings.length > 0 && element("h2", {}, "Violations"),
      findings.length > 0 && hint("One example for each recipe, check and cause; those that fail a run come first.", shrunk),
      ...findings.map((finding) => violationCard(finding, finding.check.rule ?? data.promises[finding.name])),
    ),
    element("h2", {}, "Runs"),
    fragment(...data.runs.map((run, index) => runCard(run, index, data.promises))),
  );

  if (data.comparison) return;
  const failing = findings.filter(({ check, witness }) => check.fails && !witness.tolerated_by);
  for (const { id } of failing.length > 0 ? failing.slice(0, mostOpened) : findings.slice(0, 1)) openCard(id);
  openCard(runId(Math.max(0, data.runs.findIndex((run) => run.verdict === data.verdict))));
}

export function showReport() {
  const main = /** @type {HTMLElement} */ (document.getElementById("report"));
  try {
    drawPage(main, JSON.parse(document.getElementById("data")?.textContent ?? ""));
  } catch (error) {
    main.prepend(element("p", { class: "notice bad" }, `This report cannot be drawn; is report.json damaged? ${error}`));
    throw error;
  }
  // A second click on the same link changes no hash.
  main.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLAnchorElement && target.hash === location.hash) setTimeout(goTo, 0, target.hash);
  });
  addEventListener("hashchange", () => goTo(location.hash));
  goTo(location.hash);
}
