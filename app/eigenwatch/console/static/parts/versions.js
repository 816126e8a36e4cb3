// The versions of a monitor's model or classifier, and going live with one.

import { path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dateTime, methodName } from "../lib/format.js";
import { toMonitor } from "../lib/links.js";
import { ask, button, forOperators } from "./forms.js";

/** The card that the address asks for, or else the active one, or else the newest. */
export const chosenCard = (cards, query) =>
  cards.find(({ version }) => String(version) === query.version) ??
  cards.find(({ active }) => active) ??
  cards.at(-1);

export function versionList(cards, chosen, tab) {
  const item = ({ monitor, version, method, active, created_at: created }) =>
    h(
      "a",
      {
        href: toMonitor(monitor, tab, { version }),
        "aria-current": version === chosen.version && "true",
        "data-key": version,
      },
      h("span.row", h("strong.grow", `Version ${version}`), active && h("span.chip", "Active")),
      h("small", methodName(method)),
      h("small", dateTime(created)),
    );
  return h("nav.versions", { "aria-label": "Versions" }, cards.toReversed().map(item));
}

/** `setting` is the monitor's field that names the active version; `effect` says what changing it does. */
export function activation(card, monitor, setting, effect) {
  if (card.version === monitor[setting]) return h("span.chip", "Active");
  const verb = card.version < monitor[setting] ? "Roll back to" : "Activate";
  const activate = () =>
    send("PATCH", path`v1/monitors/${monitor.name}`, { json: { [setting]: card.version } });
  const text = `${verb} version ${card.version}`;
  return button(text, () => ask(`${text}?`, "Confirm", h("p", effect), activate), {
    class: "primary",
    ...forOperators(),
  });
}
