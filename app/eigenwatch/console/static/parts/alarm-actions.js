// What an operator does to an alarm.

import { get, path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, attempt, button, field, forOperators, input, select } from "./forms.js";
import { hint } from "./layout.js";

const SHELF_TIMES = [
  [3600, "1 hour"],
  [8 * 3600, "8 hours"],
  [86_400, "1 day"],
  [7 * 86_400, "1 week"],
];

const post = (alarm, action, json) => send("POST", path`v1/alarms/${alarm.id}/${action}`, { json });

function acknowledgeWithComment(alarm) {
  const comment = field(
    "Comment",
    input("comment", { maxlength: 2000 }),
    "Optional. It stays in the alarm's history.",
  );
  ask(`Acknowledge alarm ${alarm.id}`, "Acknowledge", comment, (values) =>
    post(alarm, "acknowledge", { comment: values.comment || null }),
  );
}

function addComment(alarm) {
  const comment = field("Comment", input("comment", { required: true, maxlength: 2000 }));
  ask(`Comment on alarm ${alarm.id}`, "Add comment", comment, (values) => post(alarm, "comments", values));
}

function shelve(alarm) {
  const content = [
    hint(
      `This also hides new ${alarm.kind} alarms of ${alarm.monitor}${alarm.subject && ` with the subject ${alarm.subject}`}. Afterwards those come back, and so does this one if it is still active.`,
    ),
    field("Reason", input("reason", { required: true, maxlength: 2000 })),
    field("For", select("seconds", SHELF_TIMES)),
  ];
  ask(`Shelve alarm ${alarm.id}`, "Shelve", content, ({ seconds, reason }) =>
    post(alarm, "shelve", { seconds: Number(seconds), reason }),
  );
}

function accept(alarm) {
  const what = alarm.kind === "drift" ? "the place that it has drifted to" : "the state that it is in now";
  const content = [
    hint(
      `${alarm.monitor} will take ${what} as normal, and raise no alarm for it again. What was normal stays normal. This makes a new version of the model live; to undo it, roll that back.`,
    ),
    field("Comment", input("comment", { maxlength: 2000 }), "Optional. It stays in the alarm's history."),
  ];
  ask(`Accept alarm ${alarm.id} as normal`, "Accept as normal", content, ({ comment }) =>
    post(alarm, "accept", { comment: comment || null }),
  );
}

async function label(alarm) {
  // Offering the names already in use keeps one fault from being spelt in three ways.
  const { items } = await get("v1/alarms", { monitor: alarm.monitor, labelled: true });
  const used = [...new Set(items.map((other) => other.label))];
  const name = input("label", { value: alarm.label, list: "labels", maxlength: 100 });
  const content = [
    field(
      "Fault",
      name,
      "What was really behind it, for a classifier to learn from. Empty removes the label.",
    ),
    h(
      "datalist",
      { id: "labels" },
      used.map((value) => h("option", { value })),
    ),
  ];
  ask(`Label alarm ${alarm.id}`, "Save label", content, (values) =>
    send("PUT", path`v1/alarms/${alarm.id}/label`, { json: { label: values.label.trim() || null } }),
  );
}

/** In a list, acknowledging takes one click; with `comment`, it asks for one, and more can be added. */
export function alarmButtons(alarm, { comment = false } = {}) {
  const action = (text, act, more) =>
    button(text, () => attempt(async () => act(alarm)), { "data-key": text, ...more, ...forOperators() });
  const acknowledge = comment ? acknowledgeWithComment : () => post(alarm, "acknowledge");
  const acceptable = alarm.state === "active" && ["process", "drift"].includes(alarm.kind);
  return h(
    "div.row.actions",
    !alarm.acknowledged && action("Acknowledge", acknowledge, { class: "primary" }),
    alarm.shelved_until && action("Unshelve", () => post(alarm, "unshelve")),
    !alarm.shelved_until && (alarm.state === "active" || !alarm.acknowledged) && action("Shelve", shelve),
    comment && action("Comment", addComment),
    action("Label", label),
    acceptable && action("This is normal now", accept),
  );
}
