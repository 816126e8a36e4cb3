// The terms on which a model is tried: the rows, the known failures, and the rivals to compare it with.

import { choices } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { iso, methodName, wallTime } from "../lib/format.js";
import { attempt, button, field, input, numberInput, timeInput, valuesOf } from "./forms.js";
import { hint } from "./layout.js";
import { TagPicker } from "./tag-picker.js";

const ZONE = `Times are in your zone, ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`;

const instant = (text) => text && iso(text);
const inHours = (text) => text && `${Number(text)}h`;
const ticked = (node) => [...node.querySelectorAll(":checked")].map(({ value }) => value);
const folded = (title, attributes, ...content) =>
  h("details", attributes, h("summary", title), h("div.stack", content));

/** Each of these parts gives a `node` for the form, and `query(form)` with the options that it stands for. */
export function storedPeriod() {
  const fields = h("div.fields", field("From", timeInput("from")), field("To", timeInput("to")));
  const query = (form) => ({ from: instant(valuesOf(form).from), to: instant(valuesOf(form).to) });
  return { node: folded("Which stored samples", {}, hint(`Empty: all of them. ${ZONE}`), fields), query };
}

/** They are kept for as long as the tab is open, so that every version is tried against the same ones. */
export function knownFailures(monitor) {
  const [key, list] = [`failures ${monitor}`, h("div.stack.failures")];
  const spans = () =>
    [...list.children].map((row) => [...row.querySelectorAll("input")].map(({ value }) => instant(value)));
  const keep = () => sessionStorage.setItem(key, JSON.stringify(spans().filter(([start]) => start)));

  function add([start, end] = []) {
    const moment = (time, more) => timeInput(null, { value: time && wallTime(time), ...more });
    const from = moment(start, { required: true, "data-option": "failure" });
    const to = moment(end, { min: from.value });
    from.oninput = () => (to.min = from.value);
    const row = h("div.row", field("Failure began", from), field("Failure ended", to));
    const remove = () => {
      row.remove();
      keep();
    };
    row.append(button("Remove", remove));
    list.append(row);
    return from;
  }

  const hoursField = (name, label, help) => field(`${label} (hours)`, numberInput(name), help);
  JSON.parse(sessionStorage.getItem(key))?.forEach(add);
  const node = folded(
    "Known failures",
    { open: list.hasChildNodes(), onchange: keep },
    hint(`If you know only when the unit tripped, leave the end empty and set an early warning. ${ZONE}`),
    list,
    h(
      "div.row",
      button("Add a failure", () => add().focus(), { "data-option": "failure" }),
    ),
    h(
      "div.fields",
      hoursField("lead", "Early warning", "An alarm this long before a failure still catches it."),
      hoursField("recovery", "Recovery", "An alarm this long after a failure is not yet false."),
      hoursField(
        "accept_after",
        "Accept alarms after",
        "Plays an operator who accepts them. Empty: nobody does.",
      ),
    ),
  );

  function query(form) {
    const { lead, recovery, accept_after: patience } = valuesOf(form);
    const failure = spans().map(([start, end]) => `${start}/${end || start}`);
    return { failure, lead: inHours(lead), recovery: inHours(recovery), accept_after: inHours(patience) };
  }
  return { node, query };
}

/** Its `query` is null while no rival is ticked. `offer(cards)` lists the monitor's versions. */
export function rivals(card) {
  const [versions, methods] = [h("div.row"), h("div.row")];
  const until = timeInput("train_until");
  const outputs = new TagPicker("Outputs", "outputs", "The quality tags, which PLS and CCA need.");
  const tick = (value, text) =>
    h("label.line", { "data-key": value }, input(null, { type: "checkbox", value }), text);
  outputs.offer(card.tags);

  async function listMethods() {
    const names = await choices("/v1/monitors/{name}/models", "method");
    update(
      methods,
      names.map((name) => tick(name, methodName(name))),
    );
  }

  const node = folded(
    "Compare with other versions and methods",
    {
      ontoggle: () => methods.hasChildNodes() || attempt(listMethods),
      onchange: () => (until.required = ticked(methods).length > 0),
    },
    versions,
    hint("A method is trained for the comparison, and then thrown away."),
    methods,
    h(
      "div.fields",
      field("Train until", until, `Methods learn up to then, and all are judged on the later rows. ${ZONE}`),
      outputs.node,
    ),
  );

  function offer(cards) {
    const others = cards.filter(({ version }) => version !== card.version).toReversed();
    const name = ({ version, method }) => `Version ${version} (${methodName(method)})`;
    update(
      versions,
      others.map((other) => tick(other.version, name(other))),
    );
  }

  function query() {
    const [version, method] = [[card.version, ...ticked(versions)], ticked(methods)];
    if (version.length + method.length === 1) return null;
    return { version, method, outputs: outputs.value, train_until: instant(until.value) };
  }
  return { node, offer, query };
}
