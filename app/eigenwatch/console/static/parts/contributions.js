// The tags to blame, worst first, each with what it read and what it should have read.

import { h } from "../lib/dom.js";
import { reading, wholePercent } from "../lib/format.js";
import { button } from "./forms.js";
import { table } from "./layout.js";

const SHORT_NAME = 8; // characters that fit beside the readings

/** With `abnormal`, the tags that carry much of the blame are coloured. */
export function contributionTable(contributions, { abnormal, chosen, onChoose }) {
  const row = ({ tag, share, value, expected, unit }) => {
    const direction =
      value == null || expected == null || value === expected ? null : value > expected ? "high" : "low";
    const arrow =
      direction &&
      h("span.arrow", { role: "img", "aria-label": direction }, direction === "high" ? "▲" : "▼");
    const major = abnormal && share >= contributions[0].share / 3;
    return h(
      tag === chosen ? "tr.pick.chosen" : "tr.pick",
      { "data-key": tag, onclick: () => onChoose(tag) },
      h("th", { scope: "row" }, button(tag, null, { class: "link", "aria-pressed": String(tag === chosen) })),
      h(
        "td.share",
        h(major ? "div.meter.major" : "div.meter", { style: { "--share": share } }, wholePercent(share)),
      ),
      h("td.number", reading(value, unit, expected), arrow),
      h("td.number", reading(expected, unit, value)),
    );
  };
  return h(
    contributions.some(({ tag }) => tag.length > SHORT_NAME) ? "div.blame.long-names" : "div.blame",
    table(["Tag", "Share", "#Read", "#Expected"], contributions.map(row)),
  );
}
