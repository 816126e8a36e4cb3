// The candidate that upkeep offers: how it compares with the live version, and the decision on it.

import { get, path, runJob, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, timeSpan } from "../lib/format.js";
import { toAlarm, toMonitor } from "../lib/links.js";
import { mayOperate } from "../lib/session.js";
import { FALSE_ALARMS, sideBySide } from "./evaluation.js";
import { ask, button, form } from "./forms.js";
import { hint, warnings } from "./layout.js";
import { goLive } from "./versions.js";

/** Gives the `offer` that waits, or else why the last try gave none, as `failure`. */
export async function findOffer(name) {
  try {
    return { offer: await get(path`v1/monitors/${name}/candidate`) };
  } catch (error) {
    if (error.status !== 404) throw error;
    return { failure: error.message.split("The last try failed. ")[1] };
  }
}

export function candidateTraining(name) {
  async function train(_, report) {
    const offer = await runJob(path`v1/monitors/${name}/candidate`, {}, report);
    location.hash = toMonitor(name, "models", { version: offer.version });
  }
  return form(
    train,
    h("button", { title: "Retrain on the stored samples outside alarms" }, "Train a candidate"),
  );
}

export function offerPanel({ monitor, version, live_version: live, comparison }) {
  const { later_from: from, later_to: to, later_rows: rows, labelled, worse } = comparison;
  const verdict = (raised) =>
    raised === null ? "Samples no longer stored" : raised ? "Caught" : h("strong", "Missed");
  const figures = [
    ...FALSE_ALARMS.map(([name, cell]) => [name, (side) => cell(comparison[side])]),
    ...labelled.map((alarm) => [
      h("a", { href: toAlarm(alarm.alarm_id) }, `Alarm ${alarm.alarm_id}: ${alarm.label}`),
      (side) => verdict(alarm[side]),
    ]),
  ];
  const promote = () =>
    ask(
      `Promote version ${version}?`,
      "Promote",
      [h("p", `It goes live in place of version ${live}, to which you can roll back.`), warnings(worse)],
      () => goLive(monitor, "active_version", version, live),
    );
  const dismiss = () =>
    ask(`Dismiss version ${version}?`, "Dismiss", h("p", `Version ${live} stays live.`), () =>
      send("POST", path`v1/monitors/${monitor}/candidate/dismiss`),
    );
  return h(
    "section.panel",
    { "aria-label": "Candidate", "data-key": version },
    h(
      "div.row",
      h("h2.grow", `Version ${version} is a candidate`),
      h("a", { href: toMonitor(monitor, "models", { version }) }, "Its card"),
      mayOperate() && [button("Dismiss", dismiss), button("Promote", promote, { class: "primary" })],
    ),
    hint(
      `Both were tried on ${count(rows, "row")} that the candidate has not learnt, ${timeSpan(from, to)}.`,
    ),
    sideBySide([`Live: version ${live}`, `Candidate: version ${version}`], ["live", "candidate"], figures),
    worse.length ? warnings(worse) : h("p", "The candidate is no worse in any of these."),
    labelled.length === 0 &&
      hint("No alarm has a label, so this cannot tell a quieter model from a less sensitive one."),
  );
}
