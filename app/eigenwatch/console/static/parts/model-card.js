// What a model was trained on, what it learnt, and how far to trust it.

import { chartArea } from "../charts/plot.js";
import { drawScorePlot, drawVariance, loadingsTable, standardised } from "../charts/structure.js";
import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import {
  count,
  dateTime,
  duration,
  methodName,
  number,
  percent,
  SECOND,
  statisticName,
  timeSpan,
} from "../lib/format.js";
import { facts, hint, panel, sentences, table, warnings } from "./layout.js";

const spanName = (span) => timeSpan(...span.split("/"));
const lines = (texts) => texts?.length > 0 && texts.map((text) => h("div", text));

const timesLeftOut = ({ options, omitted }) =>
  [
    options?.from && `Before ${dateTime(options.from)}`,
    ...omitted.map(({ from, to, rows }) => `${timeSpan(from, to)}: ${count(rows, "row")}`),
    options?.to && `After ${dateTime(options.to)}`,
  ].filter(Boolean);

export function modelFacts(card) {
  const limits = Object.entries(card.limits).map(([key, limit]) => `${statisticName(key)} ${number(limit)}`);
  return [
    facts({
      Method: methodName(card.method),
      "Learnt from": `${count(card.rows, "row")} of ${count(card.tags.length, "tag")}`,
      Period: card.trained_from && timeSpan(card.trained_from, card.trained_to),
      "Sample period": card.period && duration(card.period * SECOND),
      Modes: card.modes?.length > 1 && card.modes.map(({ mode, name }) => h("div", `${mode}: ${name}`)),
      Baseline:
        card.baseline_half_life && `follows, with a half-life of ${count(card.baseline_half_life, "sample")}`,
      Components: card.components,
      Lags: card.lags > 0 && count(card.lags, "sample"),
      Smoothing: card.smoothing && `half-life of ${count(card.smoothing, "sample")}`,
      [card.limit_kind === "theory" ? "Limits, from theory" : "Limits, calibrated"]: limits.join(" · "),
      "Normal samples over a limit": `${percent(card.alpha)} aimed at`,
      "Runs while": card.run_condition,
      Outputs: card.outputs.join(", "),
      Context: card.context?.join(", "),
      "Times included": lines(card.options?.include?.map(spanName)),
      "Times left out": lines(timesLeftOut(card)),
    }),
    sentences(card.summary?.map((sentence) => sentence.replace(/^(t2|spe)\b/, statisticName))),
    warnings(card.warnings),
  ];
}

export function leftOut({ dropped_tags: dropped, set_aside: periods = [] }) {
  const reasons = [...Map.groupBy(Object.keys(dropped), (tag) => dropped[tag])];
  const reasonRow = ([reason, tags]) => h("tr", h("td.wide", reason), h("td", tags.join(", ")));
  const periodRow = ({ start, stop, from, to }) =>
    h(
      "tr",
      h("td", from ? timeSpan(from, to) : `Rows ${number(start + 1)} to ${number(stop)}`),
      h("td.number", number(stop - start)),
    );
  return h(
    "div.columns",
    panel(
      "Tags not used",
      reasons.length ? table(["Why", "Tags"], reasons.map(reasonRow)) : hint("Every tag is used."),
    ),
    panel(
      "Periods set aside as upsets",
      periods.length
        ? table(["Period", "#Rows"], periods.map(periodRow))
        : hint("Training set nothing aside by itself."),
    ),
  );
}

/** Fills `parent`, which must be on the page, since charts take their size from it. */
export async function showStructure(parent, card) {
  const structure = await get(path`v1/monitors/${card.monitor}/models/${card.version}/structure`);
  if (card.smoothing) structure.training_scores = standardised(structure.training_scores);
  const [variance, scores] = [chartArea("Variance explained"), chartArea("Score plot")];
  const explained = structure.variance_explained.reduce((a, b) => a + b, 0);
  // A limit on smoothed scores says nothing of single rows.
  const radius = card.smoothing ? null : Math.sqrt(card.limits.t2);
  const ellipses = [
    `Training rows on the first two components. The solid ellipse should hold ${percent(1 - card.alpha)} of them.`,
    card.modes?.length > 1 && " The components are those of mode 0; each row is shown against its own mode.",
    radius && ` The T² limit, over all components, lies at ${number(radius, 3)} σ (dashed, if in view).`,
  ];
  parent.replaceChildren(
    h(
      "div.columns",
      panel(
        "Variance explained",
        hint(`By each component (bars) and by all up to it (line): ${percent(explained)} in all.`),
        variance,
      ),
      panel("Score plot", hint(ellipses), scores),
    ),
    panel(
      "Loadings",
      hint("How each tag correlates with the first components. Tags that move together stand together."),
      h("div.long", loadingsTable(structure)),
    ),
  );
  await Promise.all([
    drawVariance(variance, structure),
    drawScorePlot(scores, structure, card.alpha, radius),
  ]);
}
