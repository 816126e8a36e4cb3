// What all pages of one monitor share: its name, its state and its tabs.

import { get, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { dateTime } from "../lib/format.js";
import { toAlarms, toMonitor } from "../lib/links.js";
import { warnings } from "./layout.js";
import { lastSample, stateOf, statusBadge } from "./status.js";

const TABS = { "": "Charts", models: "Models", classifiers: "Diagnosis", settings: "Settings" };

/** A page with this content, whose `refresh` is given the monitor. */
export function monitorFrame(name, tab, content, refresh) {
  const [state, notes] = [h("div.row.grow"), h("div.stack")];
  const tabs = Object.entries(TABS).map(([key, text]) =>
    h("a", { href: toMonitor(name, key), "aria-current": key === tab && "page" }, text),
  );
  const history = h("a", { href: toAlarms({ monitor: name, show: "all" }) }, "Alarm history");
  return {
    title: name,
    node: h(
      "div.stack",
      h("div.title", h("h1", name), state, h("nav.tabs", { "aria-label": "Monitor" }, tabs, history)),
      notes,
      content,
    ),
    async refresh() {
      const monitor = await get(path`v1/monitors/${name}`);
      const { why } = stateOf(monitor);
      const estimated = monitor.policy.tags_out_of_service;
      const age = h(
        "span.hint",
        { title: dateTime(monitor.last_sample_at) },
        `Last sample: ${lastSample(monitor)}`,
      );
      update(state, statusBadge(monitor), age, why && h("span.hint", why));
      notes.classList.toggle("last", monitor.status === "alarm"); // nothing stands above an alarm
      update(
        notes,
        monitor.out_of_service !== null &&
          h("p.warning", `Out of service, so it raises no alarms: ${monitor.out_of_service}`),
        estimated.length > 0 &&
          h("p.warning", `Tags out of service, and estimated from the others: ${estimated.join(", ")}`),
        warnings(monitor.warnings),
      );
      await refresh(monitor);
    },
  };
}
