// What to expect of a model in service: its false alarms, and the smallest bias that it finds in each tag.

import { h } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { facts, hint, panel, table } from "./layout.js";

export function forecastPanel({ forecast, tag_reports: reports }) {
  if (!forecast) return panel("What to expect", hint("This version has no forecast. Retrain it to get one."));
  const delays = `an on-delay of ${forecast.on_delay} and an off-delay of ${count(forecast.off_delay, "sample")}`;
  return h(
    "div.columns",
    panel(
      "What to expect",
      falseAlarms(forecast.false_alarms),
      hint(`The forecast and the biases are for ${delays}.`),
    ),
    panel("Smallest detectable bias", biases(forecast, reports)),
  );
}

function falseAlarms(trial) {
  if (!trial) return hint("There were too few rows to forecast the false alarms.");
  const { per, expected, low, high } = trial;
  const [usual, least, most] = [expected, low, high].map((rate) => number(rate, 2));
  return [
    facts({
      "False alarms to expect": `${expected ? `${usual} (${least} to ${most})` : `up to ${most}`} per ${per}`,
      "In the trial": `${count(trial.trial_alarms, "alarm")} in ${count(trial.trial_rows, "row")}`,
      "Time in alarm in the trial": percent(trial.trial_share_in_alarm),
    }),
    hint(
      "In the trial, a model of the first half of the training rows watched the second half. ",
      "A longer record narrows the range.",
    ),
  ];
}

function biases({ smallest_biases: smallest, within }, reports) {
  const row = ([tag, bias]) => {
    const { unit, normal_range: range } = reports[tag] ?? {};
    const usual = range && h("small", `reads ${number(range[0])} to ${number(range[1])}`);
    return h(
      "tr",
      h("td.tags", tag),
      h("td.number", bias === null ? "None alarms" : `${number(bias, 2)} ${unit ?? ""}`, usual),
    );
  };
  const rows = Object.entries(smallest).map(row);
  if (!rows.length)
    return hint("None is known: the version comes from an acceptance, or had no calm stretch to try.");
  return [
    hint(
      `A sudden and lasting offset of this size alarms within ${count(within, "sample")}, nine times in ten.`,
    ),
    h("div.long.biases", table(["Tag", "#Bias"], rows)),
  ];
}
