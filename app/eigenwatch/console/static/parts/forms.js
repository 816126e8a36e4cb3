// Fields, and buttons and forms that do something and show what went wrong.

import { h, update } from "../lib/dom.js";
import { fromWallTime, percent, prose, wallTime, zone } from "../lib/format.js";
import { refresh } from "../lib/live.js";

export const input = (name, attributes) => h("input", { name, autocomplete: "off", ...attributes });
export const numberInput = (name, attributes) =>
  input(name, { type: "number", step: "any", min: 0, ...attributes });
// Without a latest year, the year's box takes six digits and swallows what is typed next.
export const timeInput = (name, attributes) =>
  input(name, { type: "datetime-local", step: 1, max: "9999-12-31T23:59:59", ...attributes });
export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);
export const submit = (text, attributes) => h("button.primary", attributes ?? {}, text);

let fields = 0;

export function field(label, control, help) {
  control.id = `field-${++fields}`;
  if (help) control.setAttribute("aria-describedby", `${control.id}-help`);
  const small = help && h("small", { id: `${control.id}-help` }, help);
  return h("div.field", h("label", { for: control.id }, label), control, small);
}

/** `entries` are [value, text] pairs. */
export const options = (entries, chosen) =>
  entries.map(([value, text]) => h("option", { value, selected: value === chosen, "data-key": value }, text));
export const select = (name, entries, chosen) => h("select", { name }, options(entries, chosen));

export const valuesOf = (element) => Object.fromEntries(new FormData(element));

/**
 * A form that runs `act(values, report)`, once at a time; `report` takes a job and shows its progress.
 * A `requestSubmit()` meanwhile, as for a newer file, runs it again afterwards.
 */
export function form(act, ...content) {
  const outcome = h("div.outcome", { "aria-live": "polite" });
  const element = h("form", content, outcome);
  const report = ({ progress, stage }) =>
    update(
      outcome,
      h("progress", { value: progress, "aria-label": "Progress" }),
      progress != null && `${percent(progress)} · `,
      stage,
    );
  let wanted = false;
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy && event.submitter) return; // a second press is a slip
    wanted = true;
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    while (wanted) {
      wanted = false;
      update(outcome);
      try {
        update(outcome, await act(valuesOf(element), report));
      } catch (error) {
        update(outcome, errorNote(error.message));
      }
    }
    element.ariaBusy = null;
    refresh();
  };
  return element;
}

export const errorNote = (message) => h("p.error", { role: "alert" }, h("span", prose(message)));

function openDialog(title, content) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, h("h2", title));
  dialog.append(content(() => dialog.close()));
  document.body.append(dialog);
  dialog.showModal();
}

/** Asks before acting. The dialog stays open if the service refuses. */
export function ask(title, verb, content, act) {
  openDialog(title, (close) =>
    form(
      (values, report) => {
        report({ stage: "Waiting for the service" });
        return act(values).then(close);
      },
      content,
      h("div.row", submit(verb), button("Cancel", close)),
    ),
  );
}

/** Asks for a start and an end in local time, offering `range`. */
export function askForPeriod(title, verb, [start, end], onPeriod) {
  const moment = (label, name, time) =>
    field(`${label} (${zone(time)})`, timeInput(name, { value: wallTime(time), required: true }));
  ask(title, verb, [moment("From", "from", start), moment("To", "to", end)], async ({ from, to }) => {
    const period = [fromWallTime(from, start), fromWallTime(to, end)];
    if (period[0] >= period[1]) throw new Error("The end must be after the start.");
    onPeriod(period);
  });
}

/** Acts at once, and opens a dialog only to say that it failed. */
export async function attempt(act) {
  await act().catch((error) =>
    openDialog("That did not work", (close) =>
      h("div.stack", errorNote(error.message), h("div.row", button("Close", close))),
    ),
  );
  refresh();
}

/** A place to drop a file, or to pick one by click or keyboard. */
export function dropZone(label, onFile) {
  const chosen = h("small", "CSV, Excel, Parquet, Arrow or JSON");
  const picker = h("input", { type: "file", "aria-label": label });
  picker.onchange = () => {
    const [file] = picker.files;
    if (!file) return;
    update(chosen, file.name);
    onFile(file);
    picker.value = ""; // so that the same file can be given again after it was corrected
  };
  return h("div.drop", picker, h("strong", label), chosen);
}
