// One monitor, live: its active alarms over its charts.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toMonitor } from "../lib/links.js";
import { hasToken } from "../lib/session.js";
import { alarmStrips } from "../parts/alarm-list.js";
import { Explorer } from "../parts/explorer.js";
import { emptyState } from "../parts/layout.js";
import { monitorFrame } from "../parts/monitor-frame.js";

export function monitorPage(_query, name) {
  const explorer = new Explorer();
  const [strips, empty] = [alarmStrips(), waiting(name)];
  explorer.node.hidden = empty.hidden = true;

  return monitorFrame(name, "", [strips.node, empty, explorer.node], async (monitor) => {
    const { items } = await get("v1/alarms", { monitor: name, state: "active", order: "urgency" });
    strips.show(items);
    empty.hidden = monitor.samples > 0;
    explorer.node.hidden = !empty.hidden;
    const oldest = (kind) => items.findLast((alarm) => alarm.kind === kind);
    if (monitor.samples) await explorer.refresh(monitor, oldest("process") ?? oldest("drift"));
  });
}

function waiting(name) {
  const address = new URL(path`v1/monitors/${name}/samples`, location.href);
  const token = hasToken() ? ' -H "Authorization: Bearer $TOKEN"' : "";
  return emptyState(
    "No samples yet",
    "Send new readings in the form of the training file, and they appear here:",
    h("code", `curl${token} --data-binary @new.csv ${address}`),
    ["To try the model first, ", h("a", { href: toMonitor(name, "models") }, "backtest it on a file"), "."],
  );
}
