// The kinds of setting that a settings form can hold.

import { h } from "../lib/dom.js";
import { field, input, numberInput, select } from "./forms.js";
import { TagPicker } from "./tag-picker.js";

/** One whose control holds text: `write` makes that of a value, and `read` the value of that. */
function written(key, label, help, control, { read, write = (value) => String(value ?? ""), ...more }) {
  return {
    key,
    label,
    node: field(label, control, help),
    text: write,
    get value() {
      return read(control.value);
    },
    set value(value) {
      control.value = write(value);
    },
    ...more,
  };
}

export const numberSetting = (key, label, help, attributes) =>
  written(key, label, help, numberInput(key, attributes), { read: (text) => (text ? Number(text) : null) });

export const textSetting = (key, label, help) =>
  written(key, label, help, input(key), { read: (text) => text || null });

/** `entries` are [value, text] pairs. */
export function choiceSetting(key, label, help, entries) {
  const choices = entries.map(([value, text]) => [String(value), text]);
  return written(key, label, help, select(key, choices), {
    read: (chosen) => entries.find(([value]) => String(value) === chosen)[0],
    text: (value) => new Map(entries).get(value),
  });
}

export function tagsSetting(key, label, help) {
  const merge = (was, edited, now) => [
    ...now.filter((tag) => edited.includes(tag) || !was.includes(tag)),
    ...edited.filter((tag) => !was.includes(tag) && !now.includes(tag)),
  ];
  return Object.assign(new TagPicker(label, key, help), {
    key,
    label,
    merge,
    text: (tags) => tags.join(", "),
  });
}

const lines = (text) => text.split("\n").filter((line) => line.trim());

/** Lines of a name, the separator and a value, as an object. A line without the separator has no value. */
function readPairs(text, separator) {
  const pair = (line) => {
    const [name, ...value] = line.split(separator);
    return [name.trim(), value.join(separator).trim()];
  };
  return Object.fromEntries(lines(text).map(pair));
}

const writePairs = (pairs, separator) =>
  Object.entries(pairs)
    .map((pair) => pair.join(separator))
    .join("\n");

/** A box of several lines, which holds up its form while `fault(text)` has something to say. */
function linesBox(name, placeholder, fault) {
  const box = h("textarea", { name, placeholder, rows: 4, spellcheck: "false" });
  box.oninput = () => box.setCustomValidity(fault(box.value) || "");
  return box;
}

const lacksValue = (pairs) => Object.values(pairs).includes("");

export function labelsSetting() {
  const read = (text) => readPairs(text, ":");
  const fault = (text) =>
    !lines(text).every((line) => /^\s*[A-Za-z]\w*\s*:\s*\S/.test(line)) &&
    "Write each line as name: value. A name has letters, digits and underscores, and begins with a letter.";
  const patch = (was, edited) =>
    Object.fromEntries(
      Object.keys({ ...was, ...edited })
        .filter((name) => was[name] !== edited[name])
        .map((name) => [name, edited[name] ?? null]),
    );
  const merge = (was, edited, now) =>
    Object.fromEntries(
      Object.entries({ ...now, ...patch(was, edited) }).filter(([, value]) => value !== null),
    );
  const help = "One a line, as name: value. The fleet, the alarms and the report can be filtered by them.";
  return written("labels", "Labels", help, linesBox("labels", "area: north", fault), {
    outsidePolicy: true,
    read,
    write: (labels) => writePairs(labels, ": "),
    patch,
    merge,
  });
}

export function siteTagsSetting() {
  const IS = " = "; // with its spaces, since OPC UA's names have a bare one in them
  const isPattern = (text) => lines(text).length === 1 && text.includes("{tag}");
  const read = (text) => (isPattern(text) ? text.trim() : text.trim() ? readPairs(text, IS) : null);
  const fault = (text) =>
    !isPattern(text) &&
    lacksValue(readPairs(text, IS)) &&
    "Write one pattern with {tag} in it, or each line as the monitor's tag = the site's name.";
  const help =
    "A pattern such as P01.{tag}, or a line for each tag, such as TI-109 = P01.TI109. Empty: not in the site feed.";
  return written("site_tags", "Names in the site feed", help, linesBox("site_tags", null, fault), {
    outsidePolicy: true,
    read,
    write: (names) => (typeof names === "string" ? names : writePairs(names ?? {}, IS)),
  });
}
