// Each statistic against its limit, on a logarithmic scale.

import { h, update } from "../lib/dom.js";
import { number, position, statisticName } from "../lib/format.js";
import { colour, legend } from "./plot.js";
import { line, readout, TimeChart } from "./time-chart.js";

const MEANINGS = {
  t2: "how far from the usual operating point",
  spe: "how far the tags break their usual relations",
  pe2: "how far from what the last sample foretold",
  ie2: "how far the lesser components stray",
  tr2: "how far out in ways that leave the outputs alone",
};
const DECADES_BELOW_LIMIT = 2;

export class ScoreCharts {
  node = h("div");
  #charts = new Map();

  constructor(handlers) {
    this.handlers = handlers;
  }

  /** `scores` is a reply of …/scores or of a backtest. With `view.labels`, the last chart has a time axis. */
  async draw(scores, view) {
    const keys = Object.keys({ ...scores.limits, ...scores.statistics });
    if (String(keys) !== String([...this.#charts.keys()])) this.#build(keys);
    const drawn = keys.map((key) => {
      const { chart, caption } = this.#charts.get(key);
      const values = scores.statistics[key] ?? scores.timestamps.map(() => null);
      const limits = values.map(
        (_, row) => (scores.limits_by_version?.[scores.versions[row]] ?? scores.limits)[key] ?? null,
      );
      const limit = limits.at(-1) ?? scores.limits[key];
      const entries = {
        dashed: `limit ${number(limit)}`,
        over: "over the limit",
        late: scores.late?.includes(true) && "late sample",
      };
      update(caption, h("h3", statisticName(key)), h("span.hint.grow", MEANINGS[key]), legend(entries));
      const yaxis = logAxis(values, [limit, ...new Set(limits)]);
      const labels = Boolean(view.labels) && key === keys.at(-1);
      return chart.draw(traces(scores, key, values, limits, 10 ** yaxis.range[0]), {
        ...view,
        timestamps: scores.timestamps,
        yaxis,
        labels,
      });
    });
    return (await Promise.all(drawn)).every(Boolean);
  }

  #build(keys) {
    const parts = (key) => ({
      caption: h("figcaption"),
      chart: new TimeChart(`${statisticName(key)} chart`, "score", this.handlers),
    });
    this.#charts = new Map(keys.map((key) => [key, parts(key)]));
    this.node.replaceChildren(
      ...[...this.#charts.values()].map(({ caption, chart }) => h("figure", caption, chart.node)),
    );
  }
}

function traces({ timestamps, late = [], after_gap: afterGap = [] }, key, values, limits, floor) {
  const times = timestamps.map(position);
  const heights = values.map((value) => (value == null ? null : Math.max(value, floor)));
  const [live, apart] = [false, true].map((isLate) =>
    [...times.keys()].filter((row) => Boolean(late[row]) === isLate),
  );
  const at = (rows, column) => rows.map((row) => column[row]);
  const stream = (column, style, name) =>
    line(at(live, times), at(live, column), at(live, afterGap), style, name);
  const over = heights.map((height, row) => (values[row] > limits[row] ? height : null));
  return [
    {
      x: times,
      y: limits,
      name: "limit",
      mode: "lines",
      line: { color: colour("ink"), width: 1, dash: "5px,4px", shape: "hv" },
      hoverinfo: "skip",
    },
    ...stream(heights, { color: colour("pen") }, key),
    ...stream(over, { color: colour("alarm"), width: 1.75 }, "over"),
    {
      x: at(apart, times),
      y: at(apart, heights),
      mode: "markers",
      marker: { symbol: "circle-open", size: 5, color: colour("pen") },
      hoverinfo: "skip",
    },
    readout(
      timestamps,
      heights,
      (row) => `${statisticName(key)} ${number(values[row])}, limit ${number(limits[row])}`,
    ),
  ];
}

/** Always holds the limit with room above it, so that a quiet unit looks quiet. */
function logAxis(values, limits) {
  const levels = limits.filter((limit) => limit > 0).map(Math.log10);
  const [least, most] = levels.length ? [Math.min(...levels), Math.max(...levels)] : [0, 0];
  const heights = values.filter((value) => value > 0).map(Math.log10);
  const low = Math.max(
    least - DECADES_BELOW_LIMIT,
    heights.reduce((a, b) => Math.min(a, b), least - 0.5) - 0.05,
  );
  const high = heights.reduce((a, b) => Math.max(a, b), most + 0.35);
  const step = Math.ceil((high - low) / 5);
  const tickvals = [];
  const multiples = high - low < 2.2 ? [1, 3] : [1];
  for (let power = Math.floor(low); power <= high; power += step)
    tickvals.push(...multiples.map((times) => times * 10 ** power));
  const ticktext = tickvals.map((value) =>
    value < 1e5 ? number(value) : value.toExponential(0).replace("+", ""),
  );
  return { type: "log", range: [low, high + 0.06 * (high - low)], tickvals, ticktext };
}
