// Every monitor on one screen, trouble first, with the search and the chosen label in the address.

import { get, getAll } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, dateTime, methodName, number, prose } from "../lib/format.js";
import { remember, toAlarm, toAlarms, toMonitor, toTraining } from "../lib/links.js";
import { mayOperate } from "../lib/session.js";
import { button, input, options, select } from "../parts/forms.js";
import { entriesOf, labelsOf, naturally } from "../parts/labels.js";
import { emptyState, hint, table } from "../parts/layout.js";
import { badge, gauge, lastSample, priorityMark, stateOf, statusBadge } from "../parts/status.js";
import { steadyRows } from "../parts/steady-rows.js";

const [FIRST_ROWS, ALARMS_IN_A_ROW] = [100, 3];

// Within a state the order is by name, so that rows do not jump about with the noise.
const troubleFirst = (a, b) =>
  stateOf(a).rank - stateOf(b).rank ||
  (b.active_alarms.length > 0) - (a.active_alarms.length > 0) ||
  b.warnings.length - a.warnings.length ||
  naturally(a.name, b.name);

export function fleetPage(query) {
  if (!location.hash) history.replaceState(null, "", "#/"); // which the view is added to
  const view = { find: query.find ?? "", by: query.by, label: query.label, all: query.all };
  let [monitors, alarms] = [[], new Map()];

  const [summary, groups, below] = [h("div.row.tally"), h("div.groups"), h("div")];
  const list = table(["Status", "Monitor", "T²", "SPE", "Alarms and notes", "Last sample"], []);
  const showRows = steadyRows(
    list.querySelector("tbody"),
    ({ name }) => name,
    (monitor, gone) => row(monitor, alarms.get(monitor.name) ?? [], gone),
  );
  const search = input("find", {
    type: "search",
    value: view.find,
    placeholder: "Find a monitor",
    "aria-label": "Find a monitor",
    oninput: () => choose({ find: search.value }),
  });
  const grouping = select("by", []);
  grouping.onchange = () => choose({ by: grouping.value, label: null });
  const groupBy = h("label.line", { hidden: true }, "Group by", grouping);

  function choose(changes) {
    remember(Object.assign(view, changes));
    render();
  }

  function groupTile([label, own]) {
    const isChosen = label === view.label;
    return button(
      [h("strong", label.slice(view.by.length + 1)), count(own.length, "monitor"), stateCounts(own)],
      () => choose({ label: isChosen ? null : label }),
      { "data-key": label, class: "link", "aria-pressed": String(isChosen) },
    );
  }

  function render() {
    const found = monitors.filter((monitor) => matches(monitor, view.find));
    const labelOf = (monitor) => labelsOf(monitor).find((label) => label.startsWith(`${view.by}:`));
    const grouped = [...Map.groupBy(found.filter(labelOf), labelOf)];
    update(groups, grouped.sort(([a], [b]) => naturally(a, b)).map(groupTile));

    const { label } = view;
    const chosen = found.filter((monitor) => !label || labelsOf(monitor).includes(label));
    update(
      summary,
      label &&
        h(
          "span.chip",
          label,
          button("×", () => choose({ label: null }), { "aria-label": "Show every label" }),
        ),
      h("strong", count(chosen.length, "monitor")),
      stateCounts(chosen),
      label && h("a", { href: toAlarms({ label }) }, "Their alarms"),
    );
    list.hidden = !showRows(view.all ? chosen : chosen.slice(0, FIRST_ROWS), view);
    const showAll = button(`Show all ${number(chosen.length)}`, () => choose({ all: 1 }));
    update(
      below,
      list.hidden && (monitors.length ? emptyState("No monitor has such a name or label") : firstSteps()),
      !view.all && chosen.length > FIRST_ROWS && h("div.row.pager", showAll),
    );
  }

  list.hidden = true;
  return {
    title: "Fleet",
    node: h(
      "div.stack",
      h("div.title", h("h1.grow", "Fleet"), groupBy, search),
      groups,
      summary,
      h("section.panel.flush.fleet", list, below),
    ),
    async refresh() {
      const [all, active] = await Promise.all([
        getAll("v1/monitors"),
        get("v1/alarms", { state: "active", order: "urgency", limit: 10_000 }),
      ]);
      monitors = all.sort(troubleFirst);
      alarms = Map.groupBy(active.items, (alarm) => alarm.monitor);
      const names = monitors.flatMap(({ labels }) => Object.keys(labels));
      update(grouping, options(entriesOf("Nothing", names, view.by), view.by));
      groupBy.hidden = !names.length;
      render();
    },
  };
}

function matches({ name, labels }, words) {
  const text = [name, ...Object.values(labels)].join(" ").toLowerCase();
  return text.includes(words.trim().replace(/\s+/g, " ").toLowerCase());
}

const stateCounts = (monitors) =>
  [...Map.groupBy(monitors.map(stateOf), ({ word }) => word)].map(([word, own]) =>
    badge({ ...own[0], word: `${word}: ${number(own.length)}` }),
  );

function row(monitor, alarms, gone) {
  const { watched, why } = stateOf(monitor);
  const nearness = (key, name) =>
    h(
      "td",
      { "data-name": name },
      watched && key in monitor.statistics ? gauge(monitor.statistics[key], monitor.limits[key]) : hint("–"),
    );
  const alarmLine = (alarm) =>
    h(
      "div.line",
      { "data-key": alarm.id },
      priorityMark(alarm),
      h("a", { href: toAlarm(alarm.id) }, prose(alarm.message), alarm.shelved_until && " (shelved)"),
    );
  const unlisted = alarms.length - ALARMS_IN_A_ROW;
  const otherWarnings = monitor.warnings.length - monitor.stale;
  const tagsOut = monitor.policy.tags_out_of_service;
  const notes = [
    unlisted > 0 &&
      h("a", { href: toAlarms({ monitor: monitor.name, show: "active" }) }, count(unlisted, "more alarm")),
    !alarms.length && why,
    monitor.out_of_service,
    tagsOut.length > 0 && `${count(tagsOut.length, "tag")} out of service`,
    monitor.stale && !alarms.length && "The model may be stale.",
    otherWarnings > 0 && count(otherWarnings, "warning"),
  ];
  const about = [`Model ${monitor.active_version}`, methodName(monitor.method), ...labelsOf(monitor)];
  return h(
    "tr",
    h("td", gone ? "Not in this list" : statusBadge(monitor)),
    h(
      "th",
      { scope: "row" },
      h("a", { href: toMonitor(monitor.name) }, monitor.name),
      h("small", about.join(" · ")),
    ),
    nearness("t2", "T²"),
    nearness("spe", "SPE"),
    h(
      "td",
      alarms.slice(0, ALARMS_IN_A_ROW).map(alarmLine),
      notes.map((note) => note && h("small", note)),
    ),
    h("td", lastSample(monitor), monitor.last_sample_at && h("small", dateTime(monitor.last_sample_at))),
  );
}

const firstSteps = () =>
  emptyState(
    "No monitors yet",
    "A monitor learns what normal looks like from a file of your unit's history.",
    mayOperate() && h("a.button.primary", { href: toTraining() }, "Train the first one"),
  );
