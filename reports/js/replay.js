// The command that replays a witness. It is made from where the page is now, because a report is often read far from
// where it was written.

import { copyable, element, fragment, hint } from "./dom.js";

/**
 * One word for a shell, and no flag. A control character would act on the terminal that it is pasted into.
 * @param {string} path
 */
function pathAsWord(path) {
  const word = path
    .replace(/^-/, "./-")
    .replace(/\p{Cc}/gu, (letter) => `\\x${letter.charCodeAt(0).toString(16).padStart(2, "0")}`);
  return /^[\w./=:,+@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** With a slash at its end; null if the page is not a file here, or the path is no use to a shell. */
function folderOfPage() {
  if (location.protocol !== "file:" || location.host !== "") return null;
  try {
    const folder = decodeURIComponent(new URL(".", location.href).pathname);
    return /^\/[a-z]:\/|\p{Cc}/iu.test(folder) ? null : folder;
  } catch {
    // Its name is not UTF-8.
    return null;
  }
}

/** @param {import("./types").Finding} finding */
export function replayAdvice({ run, witness }) {
  if (!witness.replay) {
    const why = run.mode === "live" ? "A run in real time cannot be replayed." : "It has no replay file.";
    return element("p", {}, why, run.history && fragment(" Its history is ", element("code", {}, run.history), "."));
  }
  const folder = folderOfPage();
  const where = folder
    ? "It needs the replays folder beside this page. Run it in your project's folder if it tests an adapter or a service."
    : "Download this report's whole folder, and run it there. For an adapter or a service, run it in your project's " +
      "folder, with the full path of the file.";
  return fragment(copyable(`lockstep replay ${pathAsWord((folder ?? "") + witness.replay)}`), hint(where));
}
