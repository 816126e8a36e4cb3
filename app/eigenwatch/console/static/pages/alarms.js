// The alarm list, with its filters in the address.

import { download, get, getAll, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { duration, iso, number, SECOND, zone } from "../lib/format.js";
import { remember } from "../lib/links.js";
import { refresh } from "../lib/live.js";
import { alarmTable } from "../parts/alarm-list.js";
import { attempt, button, field, options, select, timeInput, valuesOf } from "../parts/forms.js";
import { emptyState, facts, panel } from "../parts/layout.js";
import { byUrgency } from "../parts/status.js";

const PAGE = 100;
const VIEWS = {
  attention: ["Needing attention", { attention: true }],
  active: ["Active", { state: "active" }],
  unacknowledged: ["Unacknowledged", { acknowledged: false }],
  shelved: ["Shelved", { shelved: true }],
  labelled: ["Labelled", { labelled: true }],
  all: ["All", {}],
};
const KINDS = [
  ["", "Any"],
  ["process", "Process"],
  ["drift", "Drift"],
  ["sensor", "Sensor"],
  ["feed", "Feed"],
];

export function alarmsPage(query) {
  const monitorOptions = (names) => [
    ["", "Any"],
    ...[...new Set([query.monitor, ...names])]
      .filter(Boolean)
      .sort()
      .map((name) => [name, name]),
  ];
  const monitors = select("monitor", monitorOptions([]), query.monitor);
  const [list, figures] = [h("div"), h("div")];
  let cursors = []; // of the pages that led here
  let names = null;

  const filters = h(
    "form.filters",
    {
      onchange: () => {
        remember(valuesOf(filters));
        turnTo([]);
      },
      onsubmit: (event) => event.preventDefault(),
    },
    field(
      "Show",
      select(
        "show",
        Object.entries(VIEWS).map(([key, [text]]) => [key, text]),
        query.show,
      ),
    ),
    field("Monitor", monitors),
    field("Kind", select("kind", KINDS, query.kind)),
    h(
      "div.row",
      field(`Active from (${zone(Date.now())})`, timeInput("from", { value: query.from })),
      field("To", timeInput("to", { value: query.to })),
    ),
  );

  function turnTo(pages) {
    cursors = pages;
    refresh();
  }

  function filter() {
    const { show, from, to, ...rest } = valuesOf(filters);
    return { ...VIEWS[show][1], ...rest, from: from && iso(from), to: to && iso(to) };
  }

  function nothing({ attention, monitor, kind, from, to }) {
    if (!attention || monitor || kind || from || to) return emptyState("No alarm matches these filters");
    return emptyState(
      "No alarm needs attention",
      "Alarms stay here until they have cleared and been acknowledged. Show “All” for the history.",
    );
  }

  const exportButton = button("Export CSV", () =>
    attempt(() => download("v1/alarms.csv", filter(), "alarms.csv")),
  );
  return {
    title: "Alarms",
    node: h("div.stack", h("div.title", h("h1.grow", "Alarms"), exportButton), filters, list, figures),
    async refresh() {
      if (!names) {
        names = (await getAll("v1/monitors")).map(({ name }) => name);
        update(monitors, options(monitorOptions(names), monitors.value));
      }
      const asked = filter();
      const { items, next } = await get("v1/alarms", { ...asked, limit: PAGE, cursor: cursors.at(-1) });
      if (asked.attention) items.sort(byUrgency);
      const pager =
        (next || cursors.length > 0) &&
        h(
          "div.row.pager",
          button("Newer", () => turnTo(cursors.slice(0, -1)), { disabled: !cursors.length }),
          button("Older", () => turnTo([...cursors, next]), { disabled: !next }),
        );
      update(list, h("section.panel.flush.alarms", items.length ? alarmTable(items) : nothing(asked), pager));
      const { monitor, from, to } = asked;
      update(
        figures,
        names.includes(monitor) && load(await get(path`v1/monitors/${monitor}/alarm-figures`, { from, to })),
      );
    },
  };
}

function load(figures) {
  const wait = figures.seconds_to_acknowledge;
  return panel(
    `Alarm load of ${figures.monitor}`,
    facts({
      Alarms: figures.alarms,
      "Time in alarm": figures.share_in_alarm != null && `${number(100 * figures.share_in_alarm, 3)}%`,
      Rate: figures.rate_per_hour != null && `${number(figures.rate_per_hour, 2)} per hour`,
      Floods: figures.floods.length,
      "Spells of chatter": figures.chattering.length,
      "Standing over a day": figures.stale.length,
      "Median time to acknowledge": wait && duration(wait.median * SECOND),
      "Most often to blame": figures.top_tags
        .slice(0, 3)
        .map(({ tag, alarms }) => `${tag} (${alarms})`)
        .join(", "),
    }),
  );
}
