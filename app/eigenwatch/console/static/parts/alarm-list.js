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
import { steadyRows } from "./steady-rows.js";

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

/** The message names the tag that moved first; another may have taken the lead since. */
function leaders({ kind, first_out: [first], contributions: [latest] }) {
  if (kind !== "process" || !latest) return null;
  if (first?.tag === latest.tag) return h("small", `First out and latest: ${latest.tag}`);
  return h("div.culprits", first && `First out: ${first.tag} · `, "Latest: ", h("strong", latest.tag));
}

const notes = (alarm) => [
  cause(alarm),
  alarm.late && "from late samples",
  alarm.comments.length > 0 && count(alarm.comments.length, "comment"),
];
const headline = (alarm) => [
  h("a.headline", { href: toAlarm(alarm.id) }, prose(alarm.message)),
  leaders(alarm),
];
const details = (...parts) => h("small", parts.filter(Boolean).join(" · "));
export const title = ({ kind, id, subject }) =>
  `${capitalised(kind)} alarm ${id}${subject && ` (${kind === "process" ? "fault " : ""}${subject})`}`;

function row(alarm, gone) {
  return h(
    alarm.acknowledged || gone ? "tr" : "tr.unseen",
    h("td", !gone && priorityMark(alarm)),
    h("td", headline(alarm), details(title(alarm), ...notes(alarm))),
    h("td", h("a", { href: toMonitor(alarm.monitor) }, alarm.monitor)),
    h("td", dateTime(alarm.raised_at), details(alarm.cleared_at && `lasted ${lasted(alarm)}`)),
    h("td", gone ? "Has left this list" : [capitalised(alarm.state), details(handling(alarm))]),
    h("td", !gone && alarmButtons(alarm, "row")),
  );
}

/** `show(alarms, view)` fills it, and counts the rows. */
export function alarmTable() {
  const node = table(["Priority", "Alarm", "Monitor", "Raised", "State", "Actions"], []);
  const showRows = steadyRows(node.querySelector("tbody"), ({ id }) => id, row);
  node.hidden = true;
  return {
    node,
    show(alarms, view) {
      const rows = showRows(alarms, view);
      node.hidden = !rows;
      return rows;
    },
  };
}

function alarmStrip(alarm, gone) {
  const raised = `raised ${dateTime(alarm.raised_at)}`;
  const about = details(title(alarm), raised, gone ? "Cleared" : handling(alarm), ...notes(alarm));
  return h(
    `div.strip.${alarm.priority}`,
    !gone && priorityMark(alarm),
    h("div.grow", headline(alarm), about),
    !gone && alarmButtons(alarm, "strip"),
  );
}

/** A monitor's active alarms; `show(alarms)` fills it. */
export function alarmStrips() {
  const node = h("div.stack");
  return { node, show: steadyRows(node, ({ id }) => id, alarmStrip) };
}
