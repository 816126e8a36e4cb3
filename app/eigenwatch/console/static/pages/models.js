// A monitor's model versions: read a card, backtest it, activate it or roll back to it.

import { download, getAll, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { toTraining } from "../lib/links.js";
import { backtestPanel } from "../parts/backtest.js";
import { attempt, button } from "../parts/forms.js";
import { leftOut, modelFacts, showStructure } from "../parts/model-card.js";
import { monitorFrame } from "../parts/monitor-frame.js";
import { activation, chosenCard, versionList } from "../parts/versions.js";

const EFFECT = "New samples are scored with it from now on. The history keeps the scores that it has.";

export function modelsPage(query, name) {
  const [list, head, backtest, structure] = [h("div"), h("div.stack"), h("div"), h("div.stack")];
  const side = h("div.stack", h("a.button", { href: toTraining(name) }, "Train a new version"), list);
  let [shownActive, card] = [null, null];

  return monitorFrame(
    name,
    "models",
    h("div.sidebar", side, h("div.stack", head, backtest, structure)),
    async (monitor) => {
      if (monitor.active_version === shownActive) return;
      const cards = await getAll(path`v1/monitors/${name}/models`);
      card ??= chosenCard(cards, query);
      const file = [
        path`v1/monitors/${name}/models/${card.version}/export`,
        {},
        `${name}-${card.version}.eigenwatch`,
      ];
      const title = h(
        "div.row",
        h("h2.grow", `Model version ${card.version}`),
        button("Export", () => attempt(() => download(...file))),
        activation(card, monitor, "active_version", EFFECT),
      );
      update(list, versionList(cards, card, "models"));
      update(head, h("section.panel", title, modelFacts(card)), leftOut(card));
      if (!shownActive) {
        backtest.replaceChildren(backtestPanel(card, monitor));
        await showStructure(structure, card);
      }
      shownActive = monitor.active_version;
    },
  );
}
