// Tries a model on a file or on the stored samples, alone or beside others. Nothing is stored.

import { path, runJob, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { capitalised, methodName, number, percent, placeName, position } from "../lib/format.js";
import { culprits, lasted } from "./alarm-list.js";
import { backtestChart } from "./backtest-chart.js";
import { knownFailures, rivals, storedPeriod } from "./backtest-terms.js";
import { evaluations } from "./evaluation.js";
import { button, dropZone, form, submit } from "./forms.js";
import { facts, hint, panel, table } from "./layout.js";
import { readingOptions } from "./reading-options.js";

const STORED = { name: "The stored samples" };

/** Gives `node`, and `show(monitor, cards)` for each refresh. */
export function backtestPanel(card) {
  let chosen = null; // a file, or STORED
  const address = path`v1/monitors/${card.monitor}`;
  const [period, failures, others] = [storedPeriod(), knownFailures(card.monitor), rivals(card)];
  const [reading, chart] = [readingOptions(), backtestChart(card.period)];
  const [summary, alarms] = [h("div.stack"), h("div.long.raised")];
  const result = h("div.stack", { hidden: true }, summary, chart.node, alarms);

  function request() {
    const [file, terms] = [chosen === STORED ? null : chosen, failures.query(source)];
    const ways = [...reading.querySelectorAll("[name]")].map(({ name, value }) => [name, value]);
    const rows = file ? Object.fromEntries(ways) : { source: "history", ...period.query(source) };
    return { file, query: { ...rows, ...terms } };
  }

  async function run(_, report) {
    const [tried, { file, query }, compared] = [chosen, request(), others.query()];
    result.hidden = true;
    report({ stage: `Scoring ${file?.name ?? "the stored samples"}…` });
    const reply = await send("POST", `${address}/backtest`, {
      file,
      query: { ...query, version: card.version },
    });
    if (tried !== chosen) return; // a newer choice runs next
    const { candidates } = compared
      ? await runJob(`${address}/comparison`, { file, query: { ...query, ...compared } }, report)
      : { candidates: [{ ...card, evaluation: reply.evaluation, warnings: reply.warnings }] };
    if (tried !== chosen) return;
    const scores = placed(reply);
    update(
      summary,
      figures(tried, scores),
      compared?.train_until && hint(`The table is for the rows after ${placeName(compared.train_until)}.`),
      evaluations(candidates.map((candidate) => ({ ...candidate, title: titleOf(candidate) }))),
      compared &&
        hint(`The charts and the alarms below are those of version ${card.version}, on all the rows.`),
    );
    update(alarms, scores.alarms.length > 0 && alarmTable(scores.alarms));
    result.hidden = false;
    await chart.show(scores);
  }

  function start(given) {
    chosen = given;
    [result.hidden, again.hidden, again.disabled] = [true, false, false];
    source.requestSubmit();
  }

  const stored = button("Backtest on the stored samples", () => start(STORED));
  const again = submit("Run again", { hidden: true, disabled: true });
  const source = form(
    run,
    h("div.terms", failures.node, others.node, period.node, reading),
    h("div.row", dropZone("Drop a file to backtest, or choose one", start), stored, again),
  );
  // A field that holds up the form must be in view, or the browser could not say why.
  source.addEventListener("invalid", ({ target }) => (target.closest("details").open = true), true);

  function show(monitor, cards) {
    stored.disabled = !monitor.samples;
    others.offer(cards);
  }
  const purpose = hint("See which alarms this version would have raised. Nothing is stored.");
  return { node: panel("Backtest and compare", purpose, source, result), show };
}

const titleOf = ({ version, method }) =>
  version ? `Version ${version} (${methodName(method)})` : `New: ${methodName(method)}`;

function figures(tried, { exceeded, counts, alarms }) {
  const scored = exceeded.filter((verdict) => verdict !== null);
  return facts({
    "Tried on": tried.name,
    Rows: number(exceeded.length),
    Unscorable: counts.unscorable,
    "Over a limit": scored.length > 0 && percent(scored.filter(Boolean).length / scored.length),
    Alarms: alarms.length,
  });
}

/** The service stamps rows without times a microsecond apart. Row numbers say more than such stamps. */
function placed(scores) {
  const { timed, timestamps, alarms } = scores;
  if (timed) return scores;
  const microseconds = (at) => 1000 * Date.parse(at) + Number(/\.\d{3}(\d{3})/.exec(at)?.[1] ?? 0);
  const row = (at) => at && microseconds(at) - microseconds(timestamps[0]) + 1;
  const byRow = (alarm) => ({
    ...alarm,
    started_at: row(alarm.started_at),
    raised_at: row(alarm.raised_at),
    cleared_at: row(alarm.cleared_at),
  });
  return { ...scores, timestamps: timestamps.map(row), alarms: alarms.map(byRow) };
}

const byTime = (a, b) => position(a.raised_at) - position(b.raised_at);

const alarmTable = (alarms) =>
  table(["Would have been raised", "Most to blame"], alarms.toSorted(byTime).map(alarmRow));

function alarmRow(alarm) {
  const length = alarm.cleared_at ? `for ${lasted(alarm)}` : "to the end";
  return h(
    "tr",
    h("td", placeName(alarm.raised_at), h("small", `${capitalised(alarm.kind)} alarm, ${length}`)),
    h("td.tags", culprits(alarm.kind === "process" ? alarm.first_out : alarm.contributions)),
  );
}
