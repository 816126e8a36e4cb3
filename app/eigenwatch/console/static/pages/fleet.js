// Every monitor on one screen, trouble first.

import { get, getAll } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, dateTime, methodName, prose } from "../lib/format.js";
import { toAlarm, toMonitor, toTraining } from "../lib/links.js";
import { input } from "../parts/forms.js";
import { emptyState, hint, table } from "../parts/layout.js";
import { byUrgency, gauge, lastSample, priorityMark, stateOf, statusBadge } from "../parts/status.js";

export function fleetPage() {
  const [summary, list] = [h("span.hint.grow"), h("div")];
  const search = input("search", {
    type: "search",
    placeholder: "Find a monitor",
    "aria-label": "Find a monitor",
    oninput: render,
  });
  let [monitors, alarms] = [[], new Map()];

  function render() {
    const states = Map.groupBy(monitors, (monitor) => stateOf(monitor).word);
    update(
      summary,
      [count(monitors.length, "monitor"), ...[...states].map(([word, own]) => `${word}: ${own.length}`)].join(
        " · ",
      ),
    );
    if (!monitors.length) return update(list, firstSteps());
    const found = monitors.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    const rows = found.map((monitor) => row(monitor, alarms.get(monitor.name) ?? []));
    const headings = ["Status", "Monitor", "T²", "SPE", "Alarms and notes", "Last sample"];
    update(
      list,
      h(
        "section.panel.flush.fleet",
        rows.length ? table(headings, rows) : emptyState("No monitor has such a name"),
      ),
    );
  }

  return {
    title: "Fleet",
    node: h("div.stack", h("div.title", h("h1", "Fleet"), summary, search), list),
    async refresh() {
      const [all, active] = await Promise.all([
        getAll("v1/monitors"),
        get("v1/alarms", { state: "active", limit: 10_000 }),
      ]);
      // Within a state the order is by name, so that rows do not jump about with the noise.
      monitors = all.sort(
        (a, b) => stateOf(a).rank - stateOf(b).rank || b.warnings.length - a.warnings.length,
      );
      alarms = Map.groupBy(active.items.sort(byUrgency), (alarm) => alarm.monitor);
      render();
    },
  };
}

function row(monitor, alarms) {
  const { watched, why } = stateOf(monitor);
  const nearness = (key) =>
    h(
      "td",
      watched && key in monitor.statistics ? gauge(monitor.statistics[key], monitor.limits[key]) : hint("–"),
    );
  const alarmLine = (alarm) =>
    h(
      "div.line",
      priorityMark(alarm),
      h("a", { href: toAlarm(alarm.id) }, prose(alarm.message), alarm.shelved_until && " (shelved)"),
    );
  const notes = [
    !alarms.length && why,
    monitor.out_of_service,
    monitor.stale && !alarms.length ? "The model may be stale." : null,
  ];
  const otherWarnings = monitor.warnings.length - monitor.stale;
  return h(
    "tr",
    { "data-key": monitor.name },
    h("td.narrow", statusBadge(monitor)),
    h(
      "th",
      { scope: "row" },
      h("a", { href: toMonitor(monitor.name) }, monitor.name),
      h("small", `Model ${monitor.active_version} · ${methodName(monitor.method)}`),
    ),
    nearness("t2"),
    nearness("spe"),
    h(
      "td.wide",
      alarms.map(alarmLine),
      [...notes, otherWarnings > 0 && count(otherWarnings, "warning")].map(
        (note) => note && h("small", note),
      ),
    ),
    h("td.time", lastSample(monitor), monitor.last_sample_at && h("small", dateTime(monitor.last_sample_at))),
  );
}

const firstSteps = () =>
  emptyState(
    "No monitors yet",
    "A monitor learns what normal looks like from a file of your unit's history.",
    h("a.button.primary", { href: toTraining() }, "Train the first one"),
  );
