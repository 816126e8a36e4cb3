// A monitor's alarm policy, and taking it out of service.

import { path, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { caller } from "../lib/session.js";
import {
  ask,
  attempt,
  button,
  field,
  forOperators,
  form,
  input,
  numberInput,
  select,
  submit,
} from "../parts/forms.js";
import { hint, panel } from "../parts/layout.js";
import { monitorFrame } from "../parts/monitor-frame.js";

// Field → label and help. An empty one goes back to its default.
const NUMBERS = {
  on_delay: ["On-delay (samples)", "In a row over a limit, to raise an alarm."],
  off_delay: ["Off-delay (samples)", "In a row under every limit, to clear it."],
  deadband: ["Deadband (share of the limit)", "How far below the limits counts as under: 0 to 1."],
  feed_timeout: ["Feed timeout (s)", "Silence that raises a feed alarm. Empty: from the feed."],
  settling_time: ["Settling time (s)", "After a start-up. Empty: ten samples."],
  retention_days: ["Keep samples for (days)", "Older ones are deleted. Empty: keep all."],
};

export function settingsPage(_query, name) {
  const address = path`v1/monitors/${name}`;
  const change = (json) => send("PATCH", address, { json });
  const [policy, service] = [h("div"), h("div.stack")];

  return monitorFrame(
    name,
    "settings",
    [panel("Alarm policy", policy), panel("Service", service)],
    async (monitor) => {
      if (!policy.hasChildNodes()) policy.append(policyForm(monitor.policy, change));
      const line = (control, text) => h("div.row", control, hint(text));
      update(
        service,
        monitor.out_of_service === null
          ? line(
              button("Take out of service", () => takeOut(name, change), forOperators()),
              "Silences all its alarms, as for maintenance.",
            )
          : line(
              button(
                "Return to service",
                () => attempt(() => change({ out_of_service: null })),
                forOperators(),
              ),
              "It raises alarms again.",
            ),
        line(
          button("Reset the stream", () => reset(name, address), forOperators()),
          "Lets older data follow a trial. The history stays.",
        ),
        caller.role === "admin" &&
          line(
            button("Delete the monitor", () => remove(name, address)),
            "With its models, samples and alarms.",
          ),
      );
    },
  );
}

function policyForm(policy, change) {
  let saved = policy;
  async function save({ priority, run_condition: condition, tags, ...numbers }) {
    const wanted = {
      ...Object.fromEntries(
        Object.entries(numbers).map(([key, text]) => [key, text === "" ? null : Number(text)]),
      ),
      priority,
      run_condition: condition || null,
      tags_out_of_service: tags
        .split("\n")
        .map((tag) => tag.trim())
        .filter(Boolean),
    };
    // Only what was edited is sent, so that a colleague's change to another field stands.
    const edited = Object.entries(wanted).filter(
      ([key, value]) => JSON.stringify(value) !== JSON.stringify(saved[key]),
    );
    await change({ policy: Object.fromEntries(edited) });
    saved = wanted;
    return "Saved.";
  }
  const required = (key) => ["on_delay", "off_delay", "deadband"].includes(key);
  const fields = h(
    "div.fields",
    Object.entries(NUMBERS).map(([key, [label, help]]) =>
      field(label, numberInput(key, { value: policy[key], required: required(key) }), help),
    ),
    field(
      "Priority",
      select(
        "priority",
        [
          ["high", "1 High"],
          ["medium", "2 Medium"],
          ["low", "3 Low"],
        ],
        policy.priority,
      ),
      "Of its process alarms.",
    ),
    field(
      "The unit runs while",
      input("run_condition", { value: policy.run_condition }),
      "Such as FI-101 > 5. Otherwise alarms are held back.",
    ),
    field(
      "Tags out of service",
      h("textarea", { name: "tags", rows: 3 }, policy.tags_out_of_service.join("\n")),
      "One a line. They are estimated from the others.",
    ),
  );
  return form(save, fields, h("div.row", submit("Save policy", forOperators())));
}

function takeOut(name, change) {
  const reason = field(
    "Reason",
    input("reason", { required: true, maxlength: 2000 }),
    "It raises no alarms until someone returns it to service.",
  );
  ask(`Take ${name} out of service?`, "Take out of service", reason, (values) =>
    change({ out_of_service: values.reason }),
  );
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
