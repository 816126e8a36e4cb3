// Alarms as a table, or as the strips on top of a monitor's page.

import { h } from "../lib/dom.js";
import {
  capitalised,
  count,
  dateTime,
  duration,
  isRow,
  position,
  prose,
  wholePercent,
} from "../lib/format.js";
import { toAlarm, toMonitor } from "../lib/links.js";
import { alarmButtons } from "./alarm-actions.js";
import { table } from "./layout.js";
import { priorityMark } from "./status.js";

/** From its first sample to its last; one that is still active goes on to `end`. */
export const alarmRange = (alarm, end) => [position(alarm.started_at), position(alarm.cleared_at ?? end)];

export function lasted(alarm) {
  if (!alarm.cleared_at) return null;
  const [start, end] = alarmRange(alarm);
  return isRow(alarm.cleared_at) ? count(end - start, "row") : duration(end - start);
}

export const culprits = (contributions) =>
  contributions
    .slice(0, 3)
    .map(({ tag, share, reason }) => `${tag} (${reason ?? wholePercent(share)})`)
    .join(", ");

export function handling(alarm) {
  if (alarm.shelved_until) return `Shelved until ${dateTime(alarm.shelved_until)}`;
  return alarm.acknowledged ? "Acknowledged" : "Unacknowledged";
}

function cause({ label, diagnosis }) {
  if (label) return `Labelled: ${label}`;
  if (!diagnosis) return null;
  return diagnosis.known
    ? `Looks like ${diagnosis.fault} (${wholePercent(diagnosis.confidence)})`
    : "Like no known fault";
}

function later({ top_tag: first, contributions: [leading] }) {
  return leading && leading.tag !== first && `later mostly ${leading.tag}`;
}

const notes = (alarm) => [
  later(alarm),
  cause(alarm),
  alarm.late && "from late samples",
  alarm.comments.length > 0 && count(alarm.comments.length, "comment"),
];
const headline = (alarm) => h("a", { href: toAlarm(alarm.id) }, prose(alarm.message));
const details = (...parts) => h("small", parts.filter(Boolean).join(" · "));
export const title = ({ kind, id, subject }) =>
  `${capitalised(kind)} alarm ${id}${subject && ` (${kind === "process" ? "fault " : ""}${subject})`}`;

export function alarmTable(alarms) {
  const row = (alarm) =>
    h(
      alarm.acknowledged ? "tr" : "tr.unseen",
      { "data-key": alarm.id },
      h("td.narrow", priorityMark(alarm)),
      h("td.wide", headline(alarm), details(title(alarm), ...notes(alarm))),
      h("td", h("a", { href: toMonitor(alarm.monitor) }, alarm.monitor)),
      h("td.time", dateTime(alarm.raised_at), details(alarm.cleared_at && `lasted ${lasted(alarm)}`)),
      h("td", capitalised(alarm.state), details(handling(alarm))),
      h("td.narrow", alarmButtons(alarm)),
    );
  return table(["Priority", "Alarm", "Monitor", "Raised", "State", "Actions"], alarms.map(row));
}

export function alarmStrip(alarm) {
  const raised = `raised ${dateTime(alarm.raised_at)}`;
  const about = details(title(alarm), raised, handling(alarm), ...notes(alarm));
  return h(
    `div.strip.${alarm.priority}`,
    { "data-key": alarm.id },
    priorityMark(alarm),
    h("div.grow", headline(alarm), about),
    alarmButtons(alarm),
  );
}
