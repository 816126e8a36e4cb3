// The alarm list, with its filters and its page in the address.

import { download, get, getAll, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, duration, number, SECOND } from "../lib/format.js";
import { remember } from "../lib/links.js";
import { refresh } from "../lib/live.js";
import { acknowledgeMany } from "../parts/alarm-actions.js";
import { alarmTable } from "../parts/alarm-list.js";
import { attempt, button, field, options, select, valuesOf } from "../parts/forms.js";
import { entriesOf, labelsOf } from "../parts/labels.js";
import { emptyState, facts, panel } from "../parts/layout.js";
import { momentFilter } from "../parts/moment-filter.js";

const VIEWS = {
  attention: ["Needing attention", { attention: true }, "urgency"],
  active: ["Active", { state: "active" }, "urgency"],
  unacknowledged: ["Unacknowledged", { acknowledged: false }, "urgency"],
  leftover: ["Cleared, unacknowledged", { attention: true, state: "cleared" }],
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
const PAGE_SIZES = [
  ["", "100"],
  ["500", "500"],
];

export function alarmsPage(query) {
  const monitors = select("monitor", entriesOf("Any", [], query.monitor), query.monitor);
  const labels = select("label", entriesOf("Any", [], query.label), query.label);
  const from = momentFilter("Active from", query.from, "00:00:00.000");
  const to = momentFilter("To", query.to, "23:59:59.999");
  const list = alarmTable();
  const [tally, nothing, pager, figures] = [h("div.row.tally"), h("div"), h("div.row.pager"), h("div")];
  let cursors = query.after?.split(",") ?? []; // of the pages that led here
  let fleet = null;

  const views = Object.entries(VIEWS).map(([key, [text]]) => [key, text]);
  const filters = h(
    "form.filters",
    { onchange: () => turnTo([]), onsubmit: (event) => event.preventDefault() },
    field("Show", select("show", views, query.show)),
    field("Monitor", monitors),
    field("Monitor's label", labels),
    field("Kind", select("kind", KINDS, query.kind)),
    field("Rows", select("rows", PAGE_SIZES, query.rows)),
    h("div.row.period", from.node, to.node),
  );
  const chosen = () => ({ ...valuesOf(filters), from: from.value, to: to.value });

  function turnTo(pages) {
    cursors = pages;
    remember({ ...chosen(), after: cursors.join() });
    scrollTo(0, 0);
    refresh();
  }

  function request() {
    const { show, rows, ...rest } = chosen();
    const [, view, order] = VIEWS[show];
    return { filter: { ...view, ...rest }, paging: { order, limit: rows || 100, cursor: cursors.at(-1) } };
  }

  function show({ items, next, totals }, asked) {
    const sums = `${count(totals.alarms, "alarm")} · ${number(totals.active)} active · ${number(totals.unacknowledged)} unacknowledged`;
    update(tally, h("strong.grow", sums), acknowledgeMany(items));
    update(nothing, !list.show(items, asked) && noAlarms(asked));
    update(
      pager,
      (next || cursors.length > 0) && [
        button("Previous page", () => turnTo(cursors.slice(0, -1)), { disabled: !cursors.length }),
        `Page ${cursors.length + 1}`,
        button("Next page", () => turnTo([...asked.cursors, next]), { disabled: !next }),
      ],
    );
  }

  const exportButton = button("Export CSV", () =>
    attempt(() => download("v1/alarms.csv", request().filter, "alarms.csv")),
  );
  return {
    title: "Alarms",
    node: h(
      "div.stack",
      h("div.title", h("h1.grow", "Alarms"), exportButton),
      filters,
      tally,
      h("section.panel.flush.alarms", list.node, nothing, pager),
      figures,
    ),
    async refresh() {
      if (!fleet) {
        fleet = await getAll("v1/monitors");
        const offer = (picker, values) =>
          update(picker, options(entriesOf("Any", values, picker.value), picker.value));
        offer(
          monitors,
          fleet.map(({ name }) => name),
        );
        offer(labels, fleet.flatMap(labelsOf));
      }
      const asked = { ...request(), cursors };
      show(await get("v1/alarms", { ...asked.filter, ...asked.paging, totals: true }), asked);
      const { monitor, from, to } = asked.filter;
      const exists = fleet.some(({ name }) => name === monitor) && !(from > to);
      update(figures, exists && load(await get(path`v1/monitors/${monitor}/alarm-figures`, { from, to })));
    },
  };
}

function noAlarms({ filter: { attention, ...others }, cursors }) {
  if (others.from > others.to) return emptyState("The period ends before it begins");
  if (cursors.length) return emptyState("No alarm is left on this page");
  if (!attention || Object.values(others).some(Boolean)) return emptyState("No alarm matches these filters");
  return emptyState(
    "No alarm needs attention",
    "Alarms stay here until they have cleared and been acknowledged. Show “All” for the history.",
  );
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
