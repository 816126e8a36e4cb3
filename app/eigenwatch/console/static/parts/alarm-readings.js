// What an alarm itself has stored about its tags. It outlasts the samples.

import { h } from "../lib/dom.js";
import { dateTime, reading, wholePercent } from "../lib/format.js";
import { hint, panel, table } from "./layout.js";

/** Tags with their `value` and `expected`, under these two headings. */
export function readingsTable(contributions, headings, { shares = false } = {}) {
  const row = ({ tag, share, value, expected, unit }) =>
    h(
      "tr",
      h("th", { scope: "row" }, tag),
      shares && h("td.number", wholePercent(share)),
      h("td.number", reading(value, unit, expected)),
      h("td.number", reading(expected, unit, value)),
    );
  const numbers = [...(shares ? ["Share"] : []), ...headings].map((text) => `#${text}`);
  return h("div.readings", table(["Tag", ...numbers], contributions.map(row)));
}

function section(title, about, content) {
  const node = panel(title, content, hint(about));
  node.ariaLabel = title;
  return node;
}

function sensors({ contributions }) {
  const row = ({ tag, reason, value, unit }) =>
    h("tr", h("th", { scope: "row" }, tag), h("td", reason), h("td.number", reading(value, unit)));
  return section(
    "Failed sensors",
    "While a tag has failed, the monitor estimates it from the others.",
    h("div.readings", table(["Tag", "What is wrong", "#Last read"], contributions.map(row))),
  );
}

/** The panels that lead an alarm's page. Release 0.1.0 kept no first out. */
export function storedReadings(alarm) {
  if (alarm.kind === "sensor") return sensors(alarm);
  const isDrift = alarm.kind === "drift";
  const headings = isDrift ? ["Level", "Should be"] : ["Read", "Expected"];
  const part = (title, contributions, about) =>
    contributions.length > 0 &&
    section(title, about, readingsTable(contributions, headings, { shares: !isDrift }));
  const raised = dateTime(alarm.raised_at);
  if (isDrift)
    return [
      part("When raised", alarm.first_out, `The tag's slowly moving level at ${raised}.`),
      part("Latest", alarm.contributions, "Its level when the alarm was last brought up to date."),
    ];
  return [
    part("First out", alarm.first_out, `What moved first, up to the raising at ${raised}.`),
    part("Latest", alarm.contributions, "Most to blame as the alarm went on, over up to 60 samples."),
  ];
}
