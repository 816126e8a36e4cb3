// One tag's readings beside what the other tags implied it should read, and its drift.

import { h, update } from "../lib/dom.js";
import { reading } from "../lib/format.js";
import { colour, legend, plain } from "./plot.js";
import { line, readout, TimeChart } from "./time-chart.js";

export class TrendChart {
  #chart;
  #about = h("span.row.grow");

  constructor(picker, handlers) {
    this.#chart = new TimeChart("Trend chart", "trend", handlers);
    this.node = h("figure", h("figcaption", picker, this.#about), this.#chart.node);
  }

  /** With `view.drifting`, it also shows the tag's baseline against the level that it had in training. */
  draw({ timestamps, values, expected, baseline, trained, after_gap: afterGap, unit }, view) {
    const times = timestamps.map(Date.parse);
    const modelled = !times.length || expected.some((value) => value != null);
    const drifting = view.drifting && baseline.some((level) => level != null);
    const entries = {
      solid: "read",
      band: modelled && "expected from the other tags",
      baseline: drifting && "baseline",
      dashed: drifting && "trained level",
    };
    update(
      this.#about,
      h("span.hint.grow", unit && `in ${unit}`, !modelled && " (not used by the model)"),
      legend(entries),
    );
    const pair = (name, value, otherName, other) =>
      plain(`${name} ${reading(value, unit, other)}, ${otherName} ${reading(other, unit, value)}`);
    const describe = (row) =>
      pair("Read", values[row], "expected", expected[row]) +
      (drifting ? `<br>${pair("Baseline", baseline[row], "trained level", trained[row])}` : "");
    const drift = () => [
      ...line(times, trained, afterGap, { color: colour("ink"), dash: "5px,4px" }, "trained"),
      ...line(times, baseline, afterGap, { color: colour("focus"), width: 2.5 }, "baseline"),
    ];
    const traces = [
      ...line(times, expected, afterGap, { color: colour("expected"), width: 3 }, "expected"),
      ...line(times, values, afterGap, { color: colour("ink"), width: 1 }, "read"),
      ...(drifting ? drift() : []),
      readout(timestamps, values, describe),
    ];
    return this.#chart.draw(traces, { ...view, timestamps, yaxis: { nticks: 5 } });
  }
}
