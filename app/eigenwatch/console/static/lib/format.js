// Numbers, times and the API's words, as people read them. Times are local, with their zone.

import { mention } from "./mentions.js";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const NOTHING = "–";
const ZONE = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });

export const iso = (time) => new Date(time).toISOString();
export const zone = (time) =>
  ZONE.formatToParts(new Date(time)).find(({ type }) => type === "timeZoneName").value;

/** "2024-03-01 14:05:00", on the local clock. */
export function wallTime(time) {
  const date = new Date(time);
  const shifted = iso(date - date.getTimezoneOffset() * MINUTE);
  return `${shifted.slice(0, 10)} ${shifted.slice(11, 19)}`;
}

/**
 * The instant of a date field's text. `offered` is the instant that the field was filled in with, if any.
 * Left unchanged, the text means just that, and in the hour that autumn repeats it keeps to that one's zone.
 */
export function fromWallTime(text, offered) {
  const [first, before] = [Date.parse(text), new Date(offered ?? NaN)];
  if (Number.isNaN(first + before.getTime())) return first;
  if (wallTime(first) === wallTime(before)) return before.getTime();
  const inZone = first + (before.getTimezoneOffset() - new Date(first).getTimezoneOffset()) * MINUTE;
  return wallTime(inZone) === wallTime(first) ? inZone : first;
}

export const dateTime = (time) => (time == null ? NOTHING : `${wallTime(time)} ${zone(time)}`);
export const clockTime = (time) => `${wallTime(time).slice(11)} ${zone(time)}`;

// A sample's place is its timestamp or, in a table without times, its row number.
export const isRow = (place) => typeof place === "number";
export const position = (place) => (isRow(place) ? place : Date.parse(place));
export const placeName = (place) => (isRow(place) ? `Row ${number(place)}` : dateTime(place));

export function timeSpan(from, to) {
  const sameDay = wallTime(from).slice(0, 10) === wallTime(to).slice(0, 10);
  const start = zone(from) === zone(to) ? wallTime(from) : dateTime(from);
  return `${start} to ${sameDay ? clockTime(to) : dateTime(to)}`;
}

export function duration(milliseconds) {
  const units = [
    [365 * DAY, "years"],
    [DAY, "days"],
    [HOUR, "h"],
    [MINUTE, "min"],
  ];
  const [size, unit] = units.find(([length]) => milliseconds >= 2 * length) ?? [SECOND, "s"];
  const amount = Math.max(0, milliseconds) / size;
  return `${number(amount, amount < 100 ? 2 : 3)} ${unit}`;
}

export function number(value, digits = 4, leastDigits = 1) {
  if (value == null) return NOTHING;
  const size = Math.abs(value);
  if (size >= 1e9 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  const precision =
    size >= 10 ** digits
      ? { maximumFractionDigits: 0 }
      : { minimumSignificantDigits: leastDigits, maximumSignificantDigits: digits };
  return (value || 0).toLocaleString("en", precision).replace("-", "−");
}

/** A reading and its unit, with enough digits to tell it from `other`. */
export function reading(value, unit, other) {
  const needed = Math.ceil(Math.log10(Math.abs(value / (value - other)))) + 1;
  const digits = Number.isFinite(needed) ? Math.min(7, Math.max(4, needed)) : 4;
  const text = number(value, digits, digits);
  return unit && value != null ? `${text} ${unit}` : text;
}

export const percent = (share) => (share == null ? NOTHING : `${number(100 * share, share < 0.99 ? 2 : 3)}%`);
export const wholePercent = (share) => (share < 0.01 ? "<1%" : `${Math.round(100 * share)}%`);
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const capitalised = (word) => word.charAt(0).toUpperCase() + word.slice(1).replaceAll("_", " ");

export const statisticName = (key) => ({ t2: "T²", spe: "SPE" })[key] ?? capitalised(key).replace(/2$/, "²");
export const methodName = (key) => (key === "auto" ? "Automatic" : key.toUpperCase());

/** A sentence of the service's, with its UTC times made local and its `options` named as the page names them. */
export function prose(sentence) {
  const local = sentence.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, (at) => (Date.parse(at) ? dateTime(at) : at));
  return local.split(/`([^`]+)`/).map((piece, place) => (place % 2 ? mention(piece) : piece));
}
