// One tag's readings beside what the other tags implied it should read.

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

  draw({ timestamps, values, expected, after_gap: afterGap, unit }, view) {
    const times = timestamps.map(Date.parse);
    const modelled = !times.length || expected.some((value) => value != null);
    const entries = { solid: "read", band: modelled && "expected from the other tags" };
    update(
      this.#about,
      h("span.hint.grow", unit && `in ${unit}`, !modelled && " (not used by the model)"),
      legend(entries),
    );
    const describe = (row) =>
      plain(
        `Read ${reading(values[row], unit, expected[row])}, expected ${reading(expected[row], unit, values[row])}`,
      );
    const traces = [
      ...line(times, expected, afterGap, { color: colour("expected"), width: 3 }, "expected"),
      ...line(times, values, afterGap, { color: colour("ink"), width: 1 }, "read"),
      readout(timestamps, values, describe),
    ];
    const spans = view.spans.map(({ range }) => ({ range }));
    return this.#chart.draw(traces, { ...view, spans, timestamps, yaxis: { nticks: 5 } });
  }
}
