// One alarm: what it is, the charts around it, its diagnosis and its history.

import { get, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { capitalised, dateTime, number, prose, SECOND, statisticName, wholePercent } from "../lib/format.js";
import { toAlarm, toMonitor } from "../lib/links.js";
import { alarmButtons } from "../parts/alarm-actions.js";
import { alarmRange, handling, lasted, title } from "../parts/alarm-list.js";
import { storedReadings } from "../parts/alarm-readings.js";
import { Explorer } from "../parts/explorer.js";
import { facts, hint, panel, table } from "../parts/layout.js";
import { priorityMark } from "../parts/status.js";

const CONTEXT_SAMPLES = 60;

export function alarmPage(_query, id) {
  const [head, charts, story] = [h("div.stack"), h("div"), h("div.columns")];
  let explorer;
  return {
    title: `Alarm ${id}`,
    node: h("div.stack", head, charts, story),
    async refresh() {
      const [alarm, events] = await Promise.all([
        get(path`v1/alarms/${id}`),
        get("v1/events", { alarm_id: id }),
      ]);
      const active = await get("v1/alarms", { monitor: alarm.monitor, state: "active", order: "urgency" });
      update(head, heading(alarm), h("div.columns", storedReadings(alarm)), others(alarm, active.items));
      charts.classList.toggle("tag-first", ["sensor", "drift"].includes(alarm.kind));
      update(story, alarm.kind === "process" && diagnosis(alarm), history(events.items));
      const monitor = await get(path`v1/monitors/${alarm.monitor}`);
      if (!explorer) {
        explorer = new Explorer({ range: around(alarm, monitor), tag: alarm.top_tag ?? undefined });
        charts.append(explorer.node);
      }
      await explorer.refresh(monitor, alarm);
    },
  };
}

/** The alarm with some normal operation before it. An active one is followed as it goes on. */
function around(alarm, monitor) {
  if (!alarm.cleared_at) return undefined;
  const [start, end] = alarmRange(alarm);
  const margin = Math.max((end - start) / 2, CONTEXT_SAMPLES * (monitor.period ?? 1) * SECOND);
  return [start - margin, end + margin];
}

function heading(alarm) {
  const about = facts({
    Monitor: h("a", { href: toMonitor(alarm.monitor) }, alarm.monitor),
    State: `${capitalised(alarm.state)} · ${handling(alarm)}`,
    Priority: capitalised(alarm.priority),
    Began: dateTime(alarm.started_at),
    Raised: dateTime(alarm.raised_at) + (alarm.late ? ", from late samples" : ""),
    Cleared: alarm.cleared_at && `${dateTime(alarm.cleared_at)}, after ${lasted(alarm)}`,
    Peak: Object.entries(alarm.peak)
      .map(([key, value]) => `${statisticName(key)} ${number(value)}`)
      .join(" · "),
    Model: h(
      "a",
      { href: toMonitor(alarm.monitor, "models", { version: alarm.version }) },
      `Version ${alarm.version}`,
    ),
    Label: alarm.label,
  });
  return [
    h(
      "div.title",
      priorityMark(alarm),
      h("h1", title(alarm)),
      h("p.grow", prose(alarm.message)),
      alarmButtons(alarm, "page"),
    ),
    h("section.panel", about),
  ];
}

function others({ id, monitor }, active) {
  const line = (other) =>
    h(
      "div.line",
      { "data-key": other.id },
      priorityMark(other),
      h("a", { href: toAlarm(other.id) }, `${title(other)}: `, prose(other.message)),
    );
  const lines = active.filter((other) => other.id !== id).map(line);
  return lines.length > 0 && panel(`Also active on ${monitor}`, h("div.others", lines));
}

function diagnosis({ diagnosis: found, monitor }) {
  if (!found) {
    const train = h("a", { href: toMonitor(monitor, "classifiers") }, "train a classifier");
    return panel(
      "Diagnosis",
      hint("None. Label alarms with their faults and ", train, ", and later alarms are given a name."),
    );
  }
  const row = ({ fault, confidence }) =>
    h(
      "tr",
      h("th", { scope: "row" }, fault),
      h("td.share", h("div.meter", { style: { "--share": confidence } }, wholePercent(confidence))),
    );
  return panel(
    "Diagnosis",
    h(
      "p",
      found.known
        ? ["It looks like ", h("strong", found.fault), "."]
        : "It is like none of the known faults. The nearest are:",
    ),
    table(["Known fault", "Confidence"], found.candidates.map(row)),
    hint(`By classifier ${found.classifier}, from ${number(found.rows)} samples over a limit.`),
  );
}

function history(events) {
  const said = ({ comment, label, fault, leading_tag: tag, shelf_reason: reason, shelved_until: until }) =>
    comment ??
    label ??
    fault ??
    (tag && `The latest is now ${tag}`) ??
    (reason && `${reason} (until ${dateTime(until)})`);
  const row = ({ at, type, actor, detail }) =>
    h(
      "tr",
      h("td.time", dateTime(at)),
      h("td", capitalised(type.replaceAll("_", " ")), actor && h("small", `by ${actor}`)),
      h("td.wide", said(detail)),
    );
  return panel("History", table(["Recorded", "Event", "Note"], events.map(row)));
}
