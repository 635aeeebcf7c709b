// Builds elements. Text only ever becomes text nodes, so nothing in a report can become markup.

/** @typedef {import("./types").Content} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) if (child) node.append(child);
  return node;
}

/** @param {...Content} children */
export function fragment(...children) {
  const all = document.createDocumentFragment();
  for (const child of children) if (child) all.append(child);
  return all;
}

/** @param {...Content} children */
export function hint(...children) {
  return element("p", { class: "dim small" }, ...children);
}

/** @param {Content[]} items */
export function bullets(items) {
  return items.length > 0 && element("ul", {}, ...items.map((item) => element("li", {}, item)));
}

/**
 * Something that may be wider than the screen, and can be scrolled by keyboard.
 * @param {string} label
 * @param {string} className
 * @param {Content} content
 */
export function scroller(label, className, content) {
  return element("div", { class: `scroll ${className}`, role: "group", "aria-label": label, tabindex: "0" }, content);
}

/**
 * @param {Content[]} headings
 * @param {HTMLTableRowElement[]} rows
 */
export function tableOfRows(headings, rows) {
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...rows));
}

/**
 * @param {string} label
 * @param {string} className
 * @param {Content[]} headings
 * @param {Content[][]} rows each opens with its heading
 */
export function table(label, className, headings, rows) {
  const lines = rows.map(([first, ...rest]) =>
    element("tr", {}, element("th", { scope: "row" }, first), ...rest.map((cell) => element("td", {}, cell))),
  );
  return scroller(label, className, tableOfRows(headings, lines));
}

/**
 * @param {string} title
 * @param {Content} content
 */
export function titled(title, content) {
  return element("div", {}, element("h3", {}, title), content);
}

/**
 * Nothing, if there are no rows.
 * @param {string} title
 * @param {string} className
 * @param {Content[]} headings
 * @param {Content[][]} rows
 */
export function titledTable(title, className, headings, rows) {
  return rows.length > 0 && titled(title, table(title, className, headings, rows));
}

/**
 * A card that is filled when it is first opened, because a report may have thousands.
 * @param {string} id
 * @param {Content[]} title
 * @param {(body: HTMLElement) => void} fill is given the body, which is on the page and has its width
 */
export function card(id, title, fill) {
  const body = element("div", {});
  const details = element("details", { id, class: "card" }, element("summary", {}, ...title), body);
  details.addEventListener("toggle", () => {
    if (details.open && !body.hasChildNodes()) fill(body);
  });
  return details;
}

/**
 * Opens a card, and fills it now rather than when the browser gets round to the event.
 * @param {string} id
 */
export function openCard(id) {
  const details = document.getElementById(id);
  if (!(details instanceof HTMLDetailsElement)) return null;
  details.open = true;
  details.dispatchEvent(new Event("toggle"));
  return details;
}

/** @param {string} command */
export function copyable(command) {
  const code = element("code", {}, command);
  const button = element("button", { type: "button" }, "Copy");
  const status = element("span", { role: "status", class: "dim small" });
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command);
      status.textContent = "Copied.";
    } catch {
      // A page served over plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
      status.textContent = "Selected: press Ctrl+C.";
    }
  });
  return element("div", { class: "copy" }, code, button, status);
}
