// One end of a period to filter by: a day on the local calendar, and optionally a time of day.

import { h, update } from "../lib/dom.js";
import { fromWallTime, iso, wallTime, zone } from "../lib/format.js";
import { field, input } from "./forms.js";

/**
 * Its `value` is an instant in UTC, as a link must hold it, or else undefined.
 * A day without a time stands for its `usual` time, such as "00:00:00.000".
 */
export function momentFilter(label, linked, usual) {
  // With a last day, the year ends after four digits, so that typing moves on from it.
  const day = input("", { type: "date", min: "1900-01-01", max: "9998-12-31" });
  const time = input("", { type: "time", step: 1, "aria-label": `${label}, time of day` });
  const note = h("small");
  const node = h("div.moment", field(label, day), time, note);
  const filter = { node, value: undefined };

  function take(instant) {
    filter.value = Number.isNaN(instant) ? undefined : iso(instant);
    const unfinished = !day.validity.valid || time.value;
    update(
      note,
      filter.value ? `In ${zone(instant)}` : unfinished ? "Not applied: give a whole date" : "Any time",
    );
  }

  const instant = Date.parse(linked);
  if (instant) {
    [day.value, time.value] = wallTime(instant).split(" ");
    if (instant === Date.parse(`${day.value}T${usual}`)) time.value = "";
  }
  take(instant);
  const typed = () => fromWallTime(`${day.value}T${time.value || usual}`, time.value ? instant : null);
  node.onchange = () => take(day.value && day.validity.valid ? typed() : NaN);
  return filter;
}
