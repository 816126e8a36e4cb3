// What an operator does to an alarm.

import { get, path, send } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { mayOperate } from "../lib/session.js";
import { accept, isAcceptable } from "./alarm-accepting.js";
import { ask, attempt, button, field, input, select } from "./forms.js";
import { hint } from "./layout.js";

const SHELF_TIMES = [
  [3600, "1 hour"],
  [8 * 3600, "8 hours"],
  [86_400, "1 day"],
  [7 * 86_400, "1 week"],
];

const post = (alarm, action, json) => send("POST", path`v1/alarms/${alarm.id}/${action}`, { json });

/** Asks for a comment. Only these alarms are acknowledged, whatever comes while the question is open. */
function askToAcknowledge(alarms, title, ...about) {
  const comment = field(
    "Comment",
    input("comment", { maxlength: 2000 }),
    "Optional. It stays in the alarm's history.",
  );
  const ids = alarms.map(({ id }) => id);
  ask(title, "Acknowledge", [about, comment], (values) =>
    send("POST", "v1/alarms/acknowledge", { json: { ids, ...values } }),
  );
}

/** The button for all of these that are unacknowledged. */
export function acknowledgeMany(shown) {
  const alarms = shown.filter(({ acknowledged }) => !acknowledged);
  const active = alarms.filter(({ state }) => state === "active").length;
  const about = `These are the ones on this page: ${active} still active, and ${alarms.length - active} cleared. Any that come meanwhile stay unacknowledged.`;
  const open = () => askToAcknowledge(alarms, `Acknowledge ${count(alarms.length, "alarm")}`, h("p", about));
  return (
    mayOperate() &&
    button(`Acknowledge the ${alarms.length} on this page`, open, { class: !alarms.length && "vacant" })
  );
}

const sending = new Set(); // the ids of the alarms whose acknowledgement has no answer yet

/** It keeps its place through all three of its states, so that a second tap finds nothing else there. */
function acknowledgeButton(alarm, withComment) {
  const isSending = sending.has(alarm.id);
  const isOpen = !alarm.acknowledged && !isSending;

  function onclick({ currentTarget, detail: clicks }) {
    if (!isOpen || clicks > 1) return;
    if (withComment) return askToAcknowledge([alarm], `Acknowledge alarm ${alarm.id}`);
    const redraw = () => patch(currentTarget, acknowledgeButton(alarm)); // a refresh might hang too
    sending.add(alarm.id);
    redraw();
    attempt(async () => {
      try {
        alarm = await post(alarm, "acknowledge");
      } finally {
        sending.delete(alarm.id);
        redraw();
      }
    });
  }

  return button(isOpen ? "Acknowledge" : isSending ? "Sending…" : "Acknowledged", onclick, {
    "data-key": "Acknowledge",
    class: isOpen && "primary",
    "aria-disabled": String(!isOpen),
    "aria-busy": String(isSending),
  });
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

/**
 * `place` is "row", "strip" or "page". Only on the alarm's own page does acknowledging ask for a comment.
 * A button that does not apply leaves its place vacant, so that the others stay where they are.
 */
export function alarmButtons(alarm, place) {
  const action = (text, act, applies = true) =>
    button(text, () => attempt(async () => act(alarm)), { "data-key": text, class: !applies && "vacant" });
  const acceptance = action("This is normal now", accept, isAcceptable(alarm));
  return (
    mayOperate() &&
    h(
      "div.row.actions",
      place === "strip" && acceptance,
      acknowledgeButton(alarm, place === "page"),
      alarm.shelved_until
        ? action("Unshelve", () => post(alarm, "unshelve"))
        : action("Shelve", shelve, alarm.state === "active" || !alarm.acknowledged),
      action("Label", label),
      place === "page" && [action("Comment", addComment), acceptance],
    )
  );
}
