// Ticks on round local times. plotly's date axis knows no zones, and would fold the autumn hour onto itself.

import { DAY, HOUR, MINUTE, SECOND, wallTime, zone } from "../lib/format.js";

const STEPS = [
  ...[1, 2, 5, 10, 15, 30].flatMap((amount) => [amount * SECOND, amount * MINUTE]),
  ...[1, 2, 3, 6, 12].map((amount) => amount * HOUR),
  ...[1, 2, 7, 14, 28, 91, 182, 364].map((amount) => amount * DAY),
].sort((a, b) => a - b);
const TICK_PIXELS = 95;

const offset = (time) => new Date(time).getTimezoneOffset() * MINUTE;

export function timeTicks([from, to], width) {
  const step = STEPS.find((size) => (to - from) / size <= width / TICK_PIXELS) ?? to - from;
  const tickvals = [];
  for (let time = Math.ceil((from - offset(from)) / step) * step + offset(from); time <= to; time += step) {
    // Long steps stay on the same hour of the day when the clocks change.
    tickvals.push(step > HOUR ? time + offset(time) - offset(from) : time);
  }
  let lastDay;
  const ticktext = tickvals.map((time) => {
    const [date, clock] = wallTime(time).split(" ");
    const day = `${date} ${zone(time)}`;
    const isNew = day !== lastDay;
    lastDay = day;
    if (step >= DAY) return time === tickvals[0] ? `${date}<br>${zone(time)}` : date;
    return (step < MINUTE ? clock : clock.slice(0, 5)) + (isNew ? `<br>${day}` : "");
  });
  return { tickvals, ticktext, tickangle: 0 };
}
