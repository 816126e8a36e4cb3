// What can be done to a whole monitor: take it out of service, reset it or delete it.

import { path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { caller } from "../lib/session.js";
import { ask, attempt, button, field, input } from "./forms.js";
import { hint } from "./layout.js";

export function serviceActions({ name, out_of_service: reason }) {
  const address = path`v1/monitors/${name}`;
  const change = (wanted) =>
    send("PATCH", address, { json: { out_of_service: wanted, expected: { out_of_service: reason } } });
  const line = (text, act, effect) => h("div.row", { "data-key": text }, button(text, act), hint(effect));
  return [
    reason === null
      ? line(
          "Take out of service",
          () => takeOut(name, change),
          "Silences all its alarms, as for maintenance.",
        )
      : line("Return to service", () => attempt(() => change(null)), "It raises alarms again."),
    line(
      "Reset the stream",
      () => reset(name, address),
      "Lets older data follow a trial. The history stays.",
    ),
    caller.role === "admin" &&
      line("Delete the monitor", () => remove(name, address), "With its models, samples and alarms."),
  ];
}

function takeOut(name, change) {
  const reason = field(
    "Reason",
    input("reason", { required: true, maxlength: 2000, pattern: ".*\\S.*" }),
    "It raises no alarms until someone returns it to service.",
  );
  ask(`Take ${name} out of service?`, "Take out of service", reason, (values) => change(values.reason));
}

function reset(name, address) {
  ask(`Reset the stream of ${name}?`, "Reset", h("p", "Its active alarms clear."), () =>
    send("POST", `${address}/reset`),
  );
}

function remove(name, address) {
  ask(
    `Delete ${name}?`,
    "Delete",
    field("Type its name to confirm", input("name"), "This cannot be undone."),
    async (values) => {
      if (values.name !== name) throw new Error("That is not the monitor's name.");
      await send("DELETE", address);
      location.hash = "#/";
    },
  );
}
