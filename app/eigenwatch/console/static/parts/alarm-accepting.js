// "This is normal now": says what the monitor would learn, and asks.

import { get, path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, dateTime } from "../lib/format.js";
import { readingsTable } from "./alarm-readings.js";
import { ask, field, input } from "./forms.js";
import { hint } from "./layout.js";

const TAGS_SHOWN = 3;

export const isAcceptable = ({ state, kind }) => state === "active" && ["process", "drift"].includes(kind);

export async function accept(alarm) {
  const { monitor, kind } = alarm;
  const { items: ending } = await get("v1/alarms", { monitor, kind, state: "active" });
  const ids = ending.map(({ id }) => id).reverse();
  const content = [
    kind === "drift" ? driftedLevels(monitor, ending) : await presentState(monitor),
    h("p", `This clears ${count(ids.length, `${kind} alarm`)} of ${monitor}: ${ids.join(", ")}.`),
    hint(
      "Do this only if the change is harmless, as it will raise no alarm again. What was normal stays normal. A new version of the model goes live; to undo it, roll that back on the Models page.",
    ),
    field("Comment", input("comment", { maxlength: 2000 }), "Optional. It stays in the alarm's history."),
  ];
  ask(`Accept alarm ${alarm.id} as normal`, "Accept as normal", content, (json) =>
    send("POST", path`v1/alarms/${alarm.id}/accept`, { json }),
  );
}

const driftedLevels = (monitor, alarms) => [
  h("p", `${monitor} will learn the levels that these tags have drifted to as normal.`),
  readingsTable(
    alarms.flatMap((alarm) => alarm.contributions),
    ["Now", "Normal so far"],
  ),
];

async function presentState(monitor) {
  const base = path`v1/monitors/${monitor}`;
  const { last_sample_at: at } = await get(base);
  const { contributions } = await get(`${base}/contributions`, { from: at, to: at, count: TAGS_SHOWN });
  return [
    h("p", `${monitor} will learn the unit's present state as a further normal way of running.`),
    contributions.length > 0 && [
      readingsTable(contributions, ["Now", "Expected so far"]),
      hint(`These tags are furthest off in the sample of ${dateTime(at)}. Let the unit settle first.`),
    ],
  ];
}
