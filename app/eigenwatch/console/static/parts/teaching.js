// The form that trains a classifier, from labelled alarms or from a labelled file.

import { path, runJob, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { toMonitor } from "../lib/links.js";
import { dropZone, field, form, input, select, submit, valuesOf } from "./forms.js";
import { hint, panel } from "./layout.js";
import { readingOptions } from "./reading-options.js";
import { TagPicker } from "./tag-picker.js";

const METHODS = [
  ["auto", "Automatic"],
  ["fda", "Fisher"],
  ["kernel_fda", "Kernel Fisher"],
];

export function teaching(name, storedTags) {
  let [file, fileTags] = [null, []];
  const source = select("source", [
    ["alarms", "This monitor's labelled alarms"],
    ["body", "A file with a column of faults"],
  ]);
  const columns = h("datalist", { id: "label-columns" });
  const label = input("label", { list: columns.id, required: true });
  const labelField = field("Column of faults", label, "It names each row's fault.");
  const exclude = new TagPicker("Tags to leave out", "exclude");

  async function findColumns(reading, report) {
    report({ stage: "Reading the file…" });
    const query = { ...reading, monitor: name, points: 1 };
    const preview = await send("POST", "v1/preview", { query, file });
    fileTags = Object.keys(preview.tag_reports);
    const others = Object.keys(preview.ignored);
    update(
      columns,
      [...others, ...fileTags].map((value) => h("option", { value })),
    );
    const texts = others.filter((column) => preview.ignored[column].startsWith("holds text"));
    if (texts.length === 1) label.value ||= texts[0];
    suitSource();
    return hint(`${count(preview.rows, "row")} of ${count(fileTags.length, "tag")}.`);
  }

  const upload = form(
    findColumns,
    dropZone("Drop a labelled file, or choose one", (given) => {
      file = given;
      upload.requestSubmit();
    }),
    readingOptions({ onchange: () => file && upload.requestSubmit() }),
  );

  function suitSource() {
    upload.hidden = labelField.hidden = label.disabled = source.value !== "body";
    exclude.offer(upload.hidden ? storedTags : fileTags);
  }

  async function train(values, report) {
    if (!upload.hidden && !file) throw new Error("Choose a file first.");
    const given = upload.hidden ? { source: "alarms" } : { ...valuesOf(upload), file };
    const fields = { ...values, ...given, exclude: exclude.value };
    const { version } = await runJob(path`v1/monitors/${name}/classifiers`, { form: fields }, report);
    if (source.isConnected) location.hash = toMonitor(name, "classifiers", { version });
  }

  source.onchange = suitSource;
  suitSource();
  const fields = h(
    "div.fields",
    labelField,
    columns,
    exclude.node,
    field("Method", select("method", METHODS)),
    field(
      "Diagnose alarms with it",
      select("activate", [
        ["true", "At once"],
        ["false", "Only once it is activated"],
      ]),
    ),
  );
  return panel(
    "Teach it known faults",
    hint("It needs examples of at least two faults."),
    h("div.row", field("Learn from", source)),
    upload,
    form(train, fields, h("div.row", submit("Train a classifier"))),
  );
}
