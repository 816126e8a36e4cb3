// Where a monitor's present and its alarms lie on the charts' time axis.

import { get, now } from "../lib/api.js";
import { dateTime, SECOND, timeSpan } from "../lib/format.js";
import { toAlarm } from "../lib/links.js";
import { alarmRange, title } from "./alarm-list.js";
import { between } from "./linked-view.js";
import { stateOf } from "./status.js";

const OVERDUE_PERIODS = 3;
const DRIFT_RUN_UP = 1500; // samples; a drift has been under way for long when its alarm comes

/** Where live charts end. A feed that has stopped shows as a growing blank; a replayed file ends where it ends. */
export async function presentOf(monitor) {
  if (!monitor.last_sample_at) return now();
  const last = Date.parse(monitor.last_sample_at) + 1;
  const overdue = now() - last > OVERDUE_PERIODS * (monitor.period ?? 1) * SECOND;
  return overdue && (await isFed(monitor)) ? now() : last;
}

async function isFed(monitor) {
  if (stateOf(monitor).watched || monitor.status === "no_data") return true;
  if (!monitor.active_alarms.length) return false;
  // A process alarm hides a feed alarm from the status.
  const { items } = await get("v1/alarms", { monitor: monitor.name, kind: "feed", state: "active" });
  return items.length > 0;
}

export const onsetOf = (alarm, period) =>
  Date.parse(alarm.started_at) - (alarm.kind === "drift" ? DRIFT_RUN_UP * period : 0);

export const alarmPiece = (alarm, present) => ({
  range: alarmRange(alarm, present),
  text: title(alarm),
  look: alarm.kind,
  href: toAlarm(alarm.id),
});

/** What the contributions are about: a moment, an alarm whose end is in view, or else all that is in view. */
export function subjectOf(moment, range, alarm, newest) {
  if (moment)
    return {
      query: { from: moment, to: moment },
      text: "At the picked moment",
      when: dateTime(moment),
      pointed: true,
    };
  const [start, end] = alarm?.kind === "process" ? alarmRange(alarm, newest) : [];
  if (end <= range[1] && end >= range[0]) {
    const span = [Math.max(start, range[0]), end];
    const text = `During alarm ${alarm.id}${alarm.subject && ", with the faults before it"}`;
    return { query: between(span), text, when: timeSpan(...span), pointed: true };
  }
  return { query: between(range), text: "Over the time in view", when: timeSpan(...range), pointed: false };
}
