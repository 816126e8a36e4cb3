// How states look. Normal is grey; anything else has a colour, a shape and a word.

import { now } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, duration, MINUTE, number, SECOND } from "../lib/format.js";

const PRIORITIES = ["high", "medium", "low"];

// Worst first. `watched`: whether the last scores describe the unit as it is now.
const STATES = {
  alarm: { word: "Alarm", tone: "alarm", sign: "!", watched: true },
  no_data: {
    word: "No data",
    tone: "blind",
    sign: "?",
    why: "The feed has stopped, so the unit is not watched.",
  },
  unscorable: {
    word: "Unscorable",
    tone: "blind",
    sign: "?",
    why: "Too many tags are missing to score the samples.",
  },
  sensor_fault: { word: "Sensor fault", tone: "caution", sign: "!", watched: true },
  not_live: { word: "Not live", tone: "blind", sign: "?", why: "The newest sample is old; this is history." },
  out_of_service: { word: "Out of service", tone: "idle", sign: "×" },
  stopped: {
    word: "Unit stopped",
    tone: "idle",
    sign: "–",
    why: "The unit is down or settling, so alarms are held back.",
  },
  waiting: { word: "Waiting for data", tone: "idle", sign: "…" },
  normal: { word: "Normal", tone: "normal", sign: "✓", watched: true },
};

const age = (monitor) => now() - Date.parse(monitor.last_sample_at);

/** The service raises no feed alarm for a replayed file, but last year's "normal" must not pass for today's. */
export function stateOf(monitor) {
  const patience = SECOND * (monitor.policy.feed_timeout ?? 10 * monitor.period);
  const old = age(monitor) > Math.max(patience, 10 * MINUTE);
  const key = old && monitor.status === "normal" ? "not_live" : monitor.status;
  const state = STATES[key];
  return { ...state, rank: Object.keys(STATES).indexOf(key), watched: state.watched && !old };
}

export const badge = ({ word, tone, sign, why }) =>
  h(`span.status.${tone}`, { title: why }, h("span.sign", { "aria-hidden": "true" }, sign), word);
export const statusBadge = (monitor) => badge(stateOf(monitor));

export function lastSample(monitor) {
  if (!monitor.last_sample_at) return "none yet";
  return age(monitor) < 5 * SECOND
    ? "just now"
    : `${duration(Math.round(age(monitor) / SECOND) * SECOND)} ago`;
}

export function priorityMark(alarm) {
  const look =
    alarm.state === "cleared" || alarm.shelved_until ? ".past" : alarm.acknowledged ? "" : ".unseen";
  const label = `${capitalised(alarm.priority)} priority`;
  const digit = PRIORITIES.indexOf(alarm.priority) + 1;
  return h(`span.mark.${alarm.priority}${look}`, { role: "img", "aria-label": label, title: label }, digit);
}

const timesLimit = (ratio) => `${ratio < 0.01 ? "<0.01" : number(ratio, 2, 2)} × limit`;

/** A pointer on a logarithmic scale from a tenth of the limit to ten times it, with the limit in the middle. */
export function gauge(value, limit) {
  const ratio = value / limit || 0;
  const place = Math.min(1, Math.max(0, (Math.log10(ratio) + 1) / 2));
  return h(
    ratio > 1 ? "div.gauge.over" : "div.gauge",
    { title: `${number(value)} against a limit of ${number(limit)}` },
    h("div.track", { style: { "--place": place } }),
    h("span", timesLimit(ratio)),
  );
}
