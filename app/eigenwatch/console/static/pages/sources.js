// Where samples come from and where notifications go, and whether each of them works.

import { get, now, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, dateTime, duration, prose, SECOND } from "../lib/format.js";
import { caller } from "../lib/session.js";
import { form, submit } from "../parts/forms.js";
import { facts, hint, panel, sentences } from "../parts/layout.js";
import { badge } from "../parts/status.js";

const TYPES = { opcua: "OPC UA", sparkplug: "Sparkplug B", sql: "SQL" };
const DECLARED = "They are declared in the file given to `eigenwatch serve --config`.";

export function sourcesPage() {
  const [sources, targets] = [h("div.stack"), h("div.stack")];
  const trial = form(sendTest, h("div.row", submit("Send a test to every target")));
  trial.hidden = true;
  return {
    title: "Sources",
    node: h(
      "div.stack.sources",
      h("div.title", h("h1", "Sources and notifications")),
      panel("Sources", sources),
      panel("Notifications", targets, trial),
    ),
    async refresh() {
      const [pulled, told] = await Promise.all([get("v1/sources"), get("v1/notifications")]);
      const show = (parent, { items }, draw, none) =>
        update(parent, items.length ? items.map(draw) : hint(prose(`${none} ${DECLARED}`)));
      show(sources, pulled, source, "No source is read, so samples come only by HTTP or MQTT.");
      show(targets, told, target, "There are no routes, so nobody is sent a message about an alarm.");
      trial.hidden = !told.items.length || caller.role !== "admin";
    },
  };
}

const ago = (at) => (at ? [`${duration(now() - Date.parse(at))} ago`, h("small", dateTime(at))] : "Never");

const entry = (name, state, about, trouble) =>
  h(
    "article.entry",
    { "data-key": name, "aria-label": name },
    h("div.row", badge(state), h("h3", name)),
    facts(about),
    trouble && h("p.error", h("span", trouble)),
  );

function source({ name, type, connected, error, has_history, last_delivery_at, checkpoint, lag_seconds }) {
  const state = !connected
    ? { word: "Not connected", tone: "blind", sign: "?" }
    : error
      ? { word: "Connected, with an error", tone: "caution", sign: "!" }
      : { word: "Connected", tone: "normal", sign: "✓" };
  const about = {
    Type: TYPES[type] ?? type,
    "Last delivery": ago(last_delivery_at),
    "Behind the clock by": checkpoint && [
      duration(lag_seconds * SECOND),
      h("small", `stored up to ${dateTime(checkpoint)}`),
    ],
    "History to train from": has_history ? "Yes" : "No",
  };
  return entry(name, state, about, error);
}

function target({ route, target, service, failing, failure, backlog, last_success_at }) {
  const state = failing
    ? { word: "Failing", tone: "caution", sign: "!" }
    : last_success_at
      ? { word: "Working", tone: "normal", sign: "✓" }
      : { word: "Nothing sent yet", tone: "idle", sign: "…" };
  const about = { Service: service, "Last message": ago(last_success_at), Waiting: count(backlog, "event") };
  return entry(`${route} → ${target}`, state, about, failing && failure);
}

async function sendTest(_values, report) {
  report({ stage: "Sending" });
  const { items } = await send("POST", "v1/notifications/test");
  return sentences(items.map(({ route, target, failure }) => `${route} → ${target}: ${failure ?? "Sent."}`));
}
