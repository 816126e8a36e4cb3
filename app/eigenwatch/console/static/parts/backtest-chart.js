// A backtest's scores, with its alarms shaded and the known failures outlined.

import { ScoreCharts } from "../charts/scores.js";
import { h, update } from "../lib/dom.js";
import { isRow, position, SECOND } from "../lib/format.js";
import { alarmRange } from "./alarm-list.js";
import { attempt, button } from "./forms.js";
import { hint } from "./layout.js";

const POINTS = 1500;
const GAP_PERIODS = 10;
const NARROW = 600; // pixels

/** Gives `node`, which must be in view for `show(reply)`. `period` is the model's, in seconds. */
export function backtestChart(period) {
  let scores = null;
  const controls = h("div.row");
  const charts = new ScoreCharts({ onDrag: (range) => attempt(() => draw(range)) });

  async function draw(zoom) {
    const times = scores.timestamps.map(position);
    const order = [...times.keys()].sort((a, b) => times[a] - times[b]);
    const range = zoom ?? [times[order[0]], times[order.at(-1)]];
    const rows = order.filter((row) => times[row] >= range[0] && times[row] <= range[1]);
    const spans = scores.alarms
      .filter(({ kind }) => kind === "process")
      .map((alarm) => ({ range: alarmRange(alarm, range[1]), label: "Alarm" }));
    const brackets = scores.evaluation.failures.map(({ start, end }, place) => ({
      range: [start, end].map(position),
      label: `${innerWidth < NARROW ? "F" : "Failure "}${place + 1}`,
    }));
    update(
      controls,
      zoom ? button("Show all", () => attempt(() => draw())) : hint("Drag across a chart to zoom in."),
    );
    await charts.draw(thinned(scores, rows, times, GAP_PERIODS * SECOND * (period ?? Infinity)), {
      range,
      spans,
      brackets,
      labels: true,
      timed: !isRow(scores.timestamps[0]),
    });
  }

  function show(reply) {
    scores = reply;
    return draw();
  }
  return { node: h("div.stack", charts.node, controls), show };
}

/** A backtest answers with every row. Of each stretch this keeps the rows at which a statistic peaks. */
function thinned(scores, rows, times, gap) {
  const columns = Object.entries(scores.statistics);
  const stretch = Math.ceil(rows.length / POINTS);
  const [kept, afterGap] = [[], []];
  for (let first = 0; first < rows.length; first += stretch) {
    const own = rows.slice(first, first + stretch);
    const peaks = columns.map(([, values]) =>
      own.reduce((best, row) => (values[row] > values[best] ? row : best)),
    );
    const broken = own.some((row, place) => times[row] - times[rows[first + place - 1]] > gap);
    own
      .filter((row) => peaks.includes(row))
      .forEach((row, place) => {
        kept.push(row);
        afterGap.push(broken && place === 0);
      });
  }
  const pick = (values) => kept.map((row) => values[row]);
  const statistics = Object.fromEntries(columns.map(([key, values]) => [key, pick(values)]));
  return { timestamps: pick(scores.timestamps), statistics, limits: scores.limits, after_gap: afterGap };
}
