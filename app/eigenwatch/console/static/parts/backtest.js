// Tries a model on a file or on the stored samples. Nothing is stored, and no alarm is raised.

import { ScoreCharts } from "../charts/scores.js";
import { path, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { capitalised, isRow, number, percent, placeName, position, SECOND } from "../lib/format.js";
import { alarmRange, culprits, lasted } from "./alarm-list.js";
import { attempt, button, dropZone, form } from "./forms.js";
import { facts, hint, panel, table, warnings } from "./layout.js";

const POINTS = 1500;
const GAP_PERIODS = 10;

export function backtestPanel(card, monitor) {
  let [file, scores] = [null, null];
  const [summary, controls, alarms] = [h("div.stack"), h("div.row"), h("div.long")];
  const charts = new ScoreCharts({ onDrag: (range) => attempt(() => draw(range)) });

  async function draw(zoom) {
    const times = scores.timestamps.map(position);
    const order = [...times.keys()].sort((a, b) => times[a] - times[b]);
    const range = zoom ?? [times[order[0]], times[order.at(-1)]];
    const rows = order.filter((row) => times[row] >= range[0] && times[row] <= range[1]);
    const spans = scores.alarms
      .filter(({ kind }) => kind === "process")
      .map((alarm) => ({ range: alarmRange(alarm, range[1]), label: "Alarm" }));
    update(
      controls,
      zoom ? button("Show all", () => attempt(() => draw())) : hint("Drag across a chart to zoom in."),
    );
    await charts.draw(thinned(scores, rows, times, GAP_PERIODS * SECOND * (card.period ?? Infinity)), {
      range,
      spans,
      labels: true,
      timed: !isRow(scores.timestamps[0]),
    });
  }

  async function run(_, report) {
    report({ stage: "Scoring…" });
    const tried = file?.name ?? "The stored samples";
    const query = { version: card.version, source: file ? "body" : "history" };
    scores = placed(await send("POST", path`v1/monitors/${card.monitor}/backtest`, { query, file }));
    const scored = scores.exceeded.filter((verdict) => verdict !== null);
    const figures = facts({
      "Tried on": tried,
      Rows: number(scores.exceeded.length),
      Unscorable: scores.counts.unscorable,
      "Over a limit": scored.length > 0 && percent(scored.filter(Boolean).length / scored.length),
      Alarms: scores.alarms.length,
    });
    update(summary, figures, warnings(scores.warnings));
    update(
      alarms,
      scores.alarms.length > 0 &&
        table(
          ["Would have been raised", "Lasted", "Kind", "Most to blame"],
          scores.alarms.toSorted(byTime).map(alarmRow),
        ),
    );
    await draw();
  }

  function start(given) {
    file = given;
    source.requestSubmit();
  }

  const stored = button("Backtest on the stored samples", () => start(null), { disabled: !monitor.samples });
  const source = form(run, h("div.row", dropZone("Drop a file to backtest, or choose one", start), stored));
  return panel(
    "Backtest",
    hint("See which alarms this version would have raised. Nothing is stored."),
    source,
    summary,
    charts.node,
    controls,
    alarms,
  );
}

/** The service stamps rows without times a microsecond apart. Row numbers say more than such stamps. */
function placed(scores) {
  const { timestamps, alarms } = scores;
  const microseconds = (at) => 1000 * Date.parse(at) + Number(/\.\d{3}(\d{3})/.exec(at)?.[1] ?? 0);
  const row = (at) => at && microseconds(at) - microseconds(timestamps[0]) + 1;
  if (row(timestamps.at(-1)) !== timestamps.length) return scores;
  const byRow = (alarm) => ({
    ...alarm,
    started_at: row(alarm.started_at),
    raised_at: row(alarm.raised_at),
    cleared_at: row(alarm.cleared_at),
  });
  return { ...scores, timestamps: timestamps.map(row), alarms: alarms.map(byRow) };
}

const byTime = (a, b) => position(a.raised_at) - position(b.raised_at);

function alarmRow(alarm) {
  return h(
    "tr",
    h("td.time", placeName(alarm.raised_at)),
    h("td", lasted(alarm) ?? "to the end"),
    h("td", capitalised(alarm.kind)),
    h("td.wide", culprits(alarm.kind === "process" ? alarm.first_out : alarm.contributions)),
  );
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
