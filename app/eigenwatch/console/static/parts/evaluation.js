// How models did in a backtest or a comparison: a column each, side by side.

import { h } from "../lib/dom.js";
import { dateTime, DAY, duration, number, percent, SECOND } from "../lib/format.js";
import { table, warnings } from "./layout.js";

const NOTABLE = 0.01; // of the quiet time

/** `rows` are [name, (model) => cell] pairs. */
export function sideBySide(titles, models, rows) {
  const row = ([name, cell]) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      models.map((model) => h("td", cell(model))),
    );
  return h("div.side-by-side", table(["Figure", ...titles], rows.map(row)));
}

export const FALSE_ALARMS = [
  ["False alarms", (figures) => number(figures.false_alarms)],
  ["False alarms a week", (figures) => number(figures.alarms_per_week, 3)],
  ["In alarm while quiet", (figures) => percent(figures.share_in_alarm)],
  ["Drift alarms", (figures) => number(figures.drift_alarms)],
];

/** Each of the `judged` has a `title`, an `evaluation` and `warnings`. */
export function evaluations(judged) {
  const all = judged.map(({ evaluation }) => evaluation);
  const { failures } = all[0];
  const failureRow = ({ start }, place) => [
    [`Failure ${place + 1}`, h("small", dateTime(start))],
    (figures) => outcome(figures.failures[place]),
  ];
  const rows = [
    ...FALSE_ALARMS,
    ["Sensor alarms", (figures) => number(figures.sensor_alarms)],
    ["Quiet time", ({ quiet_days: days }) => (days == null ? number(null) : duration(days * DAY))],
    all.some(({ acceptances }) => acceptances) && ["Acceptances", (figures) => number(figures.acceptances)],
    failures.length > 0 && ["Failures caught", ({ caught, missed }) => `${caught} of ${caught + missed}`],
    ...failures.map(failureRow),
  ];
  const titles = judged.map(({ title }) => title);
  return [sideBySide(titles, all, rows.filter(Boolean)), warnings(cautions(judged))];
}

function outcome({ rows, caught, delay, top_tag: tag, standing_since: standing, other_alarms: others }) {
  if (!rows) return "No samples at that time";
  if (caught) {
    const length = duration(Math.abs(delay) * SECOND);
    return [delay < 0 ? `Caught ${length} early` : `Caught after ${length}`, h("small", tag)];
  }
  return [
    h("strong", "Missed"),
    standing && h("small", `An alarm had stood since ${dateTime(standing)}`),
    others.length > 0 && h("small", `Only a ${others.join(" and a ")} alarm`),
  ];
}

/** One that holds for all is said once, and any other with whom it is about. */
function cautions(judged) {
  const said = judged.flatMap(({ title, warnings: own, evaluation }) =>
    [...own, ...flattery(evaluation)].map((sentence) => ({ title, sentence })),
  );
  return [...Map.groupBy(said, ({ sentence }) => sentence)].map(([sentence, about]) =>
    about.length === judged.length ? sentence : `${about.map(({ title }) => title).join(", ")}: ${sentence}`,
  );
}

const flattery = ({ share_learnt: learnt, share_unscorable: unscorable }) =>
  [
    learnt >= NOTABLE &&
      `${percent(learnt)} of the quiet time is in the training period. Expect more alarms on new rows.`,
    unscorable >= NOTABLE &&
      `${percent(unscorable)} of the quiet time has too few values to score, so no alarm could come in it.`,
  ].filter(Boolean);
