// The pieces that every page is laid out with.

import { h } from "../lib/dom.js";
import { prose } from "../lib/format.js";

export const panel = (title, ...content) => h("section.panel", h("h2", title), content);
export const hint = (...content) => h("p.hint", content);
export const emptyState = (title, ...lines) =>
  h(
    "div.empty",
    h("h2", title),
    lines.map((line) => line && h("p", line)),
  );
export const warnings = (sentences) =>
  sentences.map((sentence) => h("p.warning", h("span", prose(sentence))));
export const sentences = (items) =>
  items?.length > 0 &&
  h(
    "ul.sentences",
    items.map((item) => h("li", prose(item))),
  );

/** Names and values; those without a value are left out. */
export function facts(entries) {
  const known = Object.entries(entries).filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

/** A heading that starts with # is that of a column of numbers. */
export function table(headings, rows) {
  const heading = (text) => h(text[0] === "#" ? "th.number" : "th", { scope: "col" }, text.replace(/^#/, ""));
  return h("div.scroll", h("table", h("thead", h("tr", headings.map(heading))), h("tbody", rows)));
}
