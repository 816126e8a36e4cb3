// The figures and tables of the fleet report.

import { h } from "../lib/dom.js";
import { capitalised, duration, number, percent, prose, SECOND, wallTime } from "../lib/format.js";
import { toAlarm, toAlarms, toMonitor } from "../lib/links.js";
import { facts, hint, panel, table } from "./layout.js";

const USUAL_ROWS = 10;
const CAUSES = ["no_data", "out_of_service", "no_model"];

const time = (seconds) => (seconds ? duration(seconds * SECOND) : "–");
const ofTime = (share) => (share > 0 && share < 1e-4 ? "<0.01%" : percent(share));
const meter = (share) => h("div.meter", { style: { "--share": share } }, ofTime(share));
const wait = (figures, which) =>
  figures.seconds_to_acknowledge ? duration(figures.seconds_to_acknowledge[which] * SECOND) : "–";
const aboutAlarm = ({ alarm_id, message }) =>
  alarm_id ? h("a", { href: toAlarm(alarm_id) }, prose(message)) : prose(message);
// Under the monitor's name, since a column would be too narrow on paper for a historian's tag.
const withCulprit = (unit) => ({
  ...unit,
  remark: unit.top_tags.length > 0 && h("small", `Most blamed: ${unit.top_tags[0].tag}`),
});

export function reportSections(report, everyRow) {
  const { fleet, monitors, attention } = report;
  const period = { from: wallTime(report.from), to: wallTime(report.to) };
  const alarmsOf = ({ monitor, alarms }) =>
    h("a", { href: toAlarms({ show: "all", monitor, ...period }) }, number(alarms));

  /** `columns` has, by heading, a function from an item to its cell. */
  function section(title, note, items, columns, total = items.length) {
    const listed = everyRow ? items : items.slice(0, USUAL_ROWS);
    const row = (item) =>
      h(
        "tr",
        h("th", { scope: "row" }, h("a", { href: toMonitor(item.monitor) }, item.monitor), item.remark),
        Object.entries(columns).map(([heading, cell]) =>
          h(heading[0] === "#" ? "td.number" : "td", { "data-label": heading.replace("#", "") }, cell(item)),
        ),
      );
    const part = listed.length < total && ` These are the first ${listed.length} of ${number(total)}.`;
    const headings = ["Monitor", ...Object.keys(columns)];
    return panel(title, total ? [hint(note, part), table(headings, listed.map(row))] : hint("None."));
  }

  const blind = monitors.filter((unit) => unit.share_unwatched > 0);
  const reasons = [...Map.groupBy(attention, (need) => need.reason)].map(
    ([reason, needs]) => `${capitalised(reason)}: ${number(needs.length)}.`,
  );
  return [
    summary(fleet),
    section("Needing attention", ["When this report was made.", ...reasons].join(" "), attention, {
      Reason: (need) => h("span.time", capitalised(need.reason)),
      Why: aboutAlarm,
    }),
    section(
      "Worst units",
      "By the time with an active process alarm. Alarms are of every kind.",
      monitors.filter((unit) => unit.alarms > 0).map(withCulprit),
      {
        "In alarm": (unit) => meter(unit.share_in_alarm),
        "#Time": (unit) => time(unit.seconds_in_alarm),
        "#Alarms": alarmsOf,
        "#Unacknowledged": (unit) => number(unit.unacknowledged),
        "#Median wait": (unit) => wait(unit, "median"),
      },
    ),
    section("Worst tags", "By the alarms in which the tag was first to blame.", report.top_tags, {
      Tag: (blamed) => blamed.tag,
      "#Alarms": (blamed) => number(blamed.alarms),
    }),
    section(
      "Drifting tags",
      "By the time with a drift alarm.",
      report.drifting_tags,
      {
        Drift: aboutAlarm,
        "#Time": (drift) => time(drift.seconds),
        Now: (drift) => h("span.time", capitalised(drift.state)),
      },
      fleet.drifting_tags,
    ),
    section(
      "Least watched",
      "A stopped unit counts as watched while its samples come.",
      blind.sort((a, b) => b.share_unwatched - a.share_unwatched),
      {
        Unwatched: (unit) => meter(unit.share_unwatched),
        ...Object.fromEntries(
          CAUSES.map((cause) => [`#${capitalised(cause)}`, (unit) => time(unit.seconds_unwatched[cause])]),
        ),
      },
    ),
  ];
}

function summary(fleet) {
  const seconds = fleet.seconds_unwatched;
  const unwatched = CAUSES.reduce((sum, cause) => sum + seconds[cause], 0);
  const details = (lines) => lines.map(([name, value]) => h("small", `${capitalised(name)}: ${value}`));
  const causes = CAUSES.filter((cause) => seconds[cause]).map((cause) => [
    cause,
    ofTime((fleet.share_unwatched * seconds[cause]) / unwatched),
  ]);
  const kinds = Object.entries(fleet.by_kind).sort((a, b) => b[1] - a[1]);
  const waits = [
    ["longest", wait(fleet, "max")],
    ["unacknowledged", number(fleet.unacknowledged)],
  ];
  return h(
    "section.panel",
    facts({
      Monitors: number(fleet.monitors),
      "Time in alarm": ofTime(fleet.share_in_alarm),
      Unwatched: [ofTime(fleet.share_unwatched), details(causes)],
      Alarms: [number(fleet.alarms), details(kinds.map(([kind, alarms]) => [kind, number(alarms)]))],
      "Median time to acknowledge": [wait(fleet, "median"), details(waits)],
    }),
  );
}
