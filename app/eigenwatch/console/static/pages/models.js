// A monitor's model versions: read a card, backtest and compare, decide on a candidate, activate or roll back.

import { download, get, getAll, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { toTraining } from "../lib/links.js";
import { mayOperate } from "../lib/session.js";
import { backtestPanel } from "../parts/backtest.js";
import { candidateTraining, findOffer, offerPanel } from "../parts/candidate.js";
import { forecastPanel } from "../parts/forecast.js";
import { attempt, button } from "../parts/forms.js";
import { warnings } from "../parts/layout.js";
import { leftOut, modelFacts, showStructure } from "../parts/model-card.js";
import { importButton } from "../parts/model-import.js";
import { monitorFrame } from "../parts/monitor-frame.js";
import { activation, chosenCard, versionList } from "../parts/versions.js";

const EFFECT = "New samples are scored with it from now on. The history keeps the scores that it has.";

export function modelsPage(query, name) {
  const address = path`v1/monitors/${name}/models`;
  const [list, candidate, title] = [h("div"), h("div.stack"), h("div.row")];
  const body = h("div.stack");
  const ways = mayOperate() && [
    h("a.button", { href: toTraining(name) }, "Train a new version"),
    candidateTraining(name),
    importButton(name),
  ];
  let [cards, card, backtest, structure] = [[], null, null, null];

  /** Cards are large, so they are read again only when a version has come or gone live. */
  async function currentCards(monitor) {
    const isCurrent =
      cards.find(({ active }) => active)?.version === monitor.active_version &&
      (await get(address, { cursor: cards.at(-1).version, limit: 1 })).items.length === 0;
    return isCurrent ? cards : getAll(address);
  }

  async function refresh(monitor) {
    const [found, { offer, failure }] = await Promise.all([currentCards(monitor), findOffer(name)]);
    cards = found;
    card = chosenCard(cards, card ? { version: String(card.version) } : query);
    const file = [`${address}/${card.version}/export`, {}, `${name}-${card.version}.eigenwatch`];
    update(list, versionList(cards, card, "models", offer?.version));
    update(
      candidate,
      offer && offerPanel(offer),
      failure && warnings([`The last try at a candidate failed. ${failure}`]),
    );
    update(
      title,
      h("h2.grow", `Model version ${card.version}`),
      button("Export", () => attempt(() => download(...file))),
      activation(card, monitor, "active_version", EFFECT),
    );
    if (!backtest) {
      [backtest, structure] = [backtestPanel(card), h("div.stack")];
      const head = h("section.panel", title, modelFacts(card));
      body.append(head, forecastPanel(card), leftOut(card), backtest.node, structure);
    }
    backtest.show(monitor, cards);
    if (!structure.hasChildNodes()) await showStructure(structure, card);
  }

  const content = h("div.sidebar", h("div.stack.ways", ways, list), h("div.stack", candidate, body));
  return monitorFrame(name, "models", content, refresh);
}
