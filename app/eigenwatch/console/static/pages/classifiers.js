// A monitor's classifiers, which name the fault behind an alarm.

import { confusionMatrix, drawFisherPlot } from "../charts/classes.js";
import { chartArea } from "../charts/plot.js";
import { getAll, path, runJob } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { toMonitor } from "../lib/links.js";
import { dropZone, field, forOperators, form, input, select, submit } from "../parts/forms.js";
import { facts, hint, panel, warnings } from "../parts/layout.js";
import { monitorFrame } from "../parts/monitor-frame.js";
import { activation, chosenCard, versionList } from "../parts/versions.js";

const EFFECT = "Alarms are diagnosed with it from now on.";

export function classifiersPage(query, name) {
  const [list, shown] = [h("div"), h("div.stack")];
  let shownActive;

  return monitorFrame(
    name,
    "classifiers",
    h("div.sidebar", list, h("div.stack", shown, teaching(name))),
    async (monitor) => {
      if (monitor.active_classifier === shownActive) return;
      const cards = await getAll(path`v1/monitors/${name}/classifiers`);
      const card = chosenCard(cards, query);
      update(
        list,
        card
          ? versionList(cards, card, "classifiers")
          : hint("No classifier yet, so alarms name their tags but not their fault."),
      );
      if (card) await showCard(shown, card, monitor);
      shownActive = monitor.active_classifier;
    },
  );
}

function showCard(parent, card, monitor) {
  const fisher = chartArea("Fisher plot");
  const pairs = select("directions", [
    ["0,1", "1 and 2"],
    ["0,2", "1 and 3"],
    ["1,2", "2 and 3"],
  ]);
  pairs.onchange = () => drawFisherPlot(fisher, card, pairs.value.split(",").map(Number));
  const choice = card.projections.points[0].length > 2 && h("label.hint", "Directions ", pairs);
  const about = facts({
    Method: card.chosen,
    "Learnt from": `${count(card.rows, "row")} of ${count(card.tags.length, "tag")}`,
    Source: card.source === "alarms" ? "Labelled alarms" : "A labelled file",
    Classes: card.classes.length,
    "Wrong on held-out rows": percent(card.error),
  });
  const title = h(
    "div.row",
    h("h2.grow", `Classifier version ${card.version}`),
    activation(card, monitor, "active_classifier", EFFECT),
  );
  parent.replaceChildren(
    h("section.panel", title, about, warnings(card.warnings)),
    h(
      "div.columns",
      panel(
        "Confusion matrix",
        hint(`Rows that it was not fitted to, held out as ${card.held_out}.`),
        confusionMatrix(card),
      ),
      panel(
        "Fisher plot",
        h("div.row", h("span.hint.grow", "Training rows, seen from where the classes part best."), choice),
        fisher,
      ),
    ),
  );
  return pairs.onchange();
}

function teaching(name) {
  let file = null;
  const source = select("source", [
    ["alarms", "This monitor's labelled alarms"],
    ["body", "A file with a column of faults"],
  ]);
  const upload = h(
    "div.row",
    { hidden: true },
    dropZone("Drop a labelled file, or choose one", (given) => (file = given)),
    field("Column of faults", input("label")),
  );
  source.onchange = () => (upload.hidden = source.value !== "body");

  async function train({ label }, report) {
    if (!upload.hidden && !file) throw new Error("Choose a file first.");
    const options = upload.hidden ? { query: { source: "alarms" } } : { query: { label }, file };
    const { version } = await runJob(path`v1/monitors/${name}/classifiers`, options, report);
    if (source.isConnected) location.hash = toMonitor(name, "classifiers", { version });
  }

  return panel(
    "Teach it known faults",
    hint("It needs examples of at least two faults. A new classifier diagnoses alarms at once."),
    form(
      train,
      h("div.row", field("Learn from", source)),
      upload,
      h("div.row", submit("Train a classifier", forOperators())),
    ),
  );
}
