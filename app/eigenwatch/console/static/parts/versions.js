// The versions of a monitor's model or classifier, and going live with one.

import { ApiError, path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime, methodName } from "../lib/format.js";
import { toMonitor } from "../lib/links.js";
import { mayOperate } from "../lib/session.js";
import { ask, button } from "./forms.js";

/** The card that the address asks for. If it asks for none, the active one, or else the newest. */
export function chosenCard(cards, query) {
  if (!query.version) return cards.find(({ active }) => active) ?? cards.at(-1);
  const card = cards.find(({ version }) => String(version) === query.version);
  if (card) return card;
  const newest = cards.length ? ` The newest is version ${cards.at(-1).version}.` : "";
  throw new ApiError(404, `There is no version ${query.version}.${newest}`);
}

/** `candidate` is the version that is on offer, if any. */
export function versionList(cards, chosen, tab, candidate) {
  const item = ({ monitor, version, method, active, created_at: created }) =>
    h(
      "a",
      {
        href: toMonitor(monitor, tab, { version }),
        "aria-current": version === chosen.version && "true",
        "data-key": version,
      },
      h(
        "span.row",
        h("strong.grow", `Version ${version}`),
        active && h("span.chip", "Active"),
        version === candidate && h("span.chip", "Candidate"),
      ),
      h("small", methodName(method)),
      h("small", dateTime(created)),
    );
  return h("nav.versions", { "aria-label": "Versions" }, cards.toReversed().map(item));
}

/** `setting` is the monitor's field that names the active version, and `live` the one that the user saw there. */
export const goLive = (name, setting, version, live) =>
  send("PATCH", path`v1/monitors/${name}`, { json: { [setting]: version, expected: { [setting]: live } } });

/** `effect` says what changing the `setting` does. */
export function activation(card, monitor, setting, effect) {
  if (card.version === monitor[setting]) return h("span.chip", "Active");
  const verb = card.version < monitor[setting] ? "Roll back to" : "Activate";
  const activate = () => goLive(monitor.name, setting, card.version, monitor[setting]);
  const text = `${verb} version ${card.version}`;
  return (
    mayOperate() &&
    button(text, () => ask(`${text}?`, "Confirm", h("p", effect), activate), { class: "primary" })
  );
}
