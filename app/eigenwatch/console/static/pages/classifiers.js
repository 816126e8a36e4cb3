// A monitor's classifiers, which name the fault behind an alarm.

import { classLegend, confusionMatrix, drawFisherPlot } from "../charts/classes.js";
import { chartArea } from "../charts/plot.js";
import { get, getAll, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { mayOperate } from "../lib/session.js";
import { select } from "../parts/forms.js";
import { facts, hint, panel, warnings } from "../parts/layout.js";
import { monitorFrame } from "../parts/monitor-frame.js";
import { teaching } from "../parts/teaching.js";
import { activation, chosenCard, versionList } from "../parts/versions.js";

const EFFECT = "Alarms are diagnosed with it from now on.";

export function classifiersPage(query, name) {
  const [list, shown, teacher] = [h("div"), h("div.stack"), h("div")];
  let shownActive;

  return monitorFrame(
    name,
    "classifiers",
    h("div.sidebar", list, h("div.stack", shown, teacher)),
    async (monitor) => {
      if (mayOperate() && !teacher.hasChildNodes()) {
        const model = await get(path`v1/monitors/${name}/models/${monitor.active_version}`);
        teacher.append(teaching(name, Object.keys(model.tag_reports)));
      }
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
        classLegend(card),
      ),
    ),
  );
  return pairs.onchange();
}
