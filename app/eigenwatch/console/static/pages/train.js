// Training in three steps: give the data, look it over, train.

import { choices, getAll, path, runJob, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { iso, methodName, zone } from "../lib/format.js";
import { toMonitor } from "../lib/links.js";
import { mayOperate } from "../lib/session.js";
import {
  button,
  dropZone,
  field,
  form,
  input,
  numberInput,
  options,
  select,
  submit,
  timeInput,
  valuesOf,
} from "../parts/forms.js";
import { emptyState, hint, panel } from "../parts/layout.js";
import { TagReview } from "../parts/tag-review.js";

const METHODS = {
  auto: "chooses for you",
  pca: "principal components",
  kpca: "curved relations",
  ica: "independent components",
  fa: "factor analysis",
  sfa: "slow features",
  cva: "dynamic processes",
  pls: "watches quality tags",
  cca: "inputs against outputs",
};

const NAME_RULE = {
  pattern: String.raw`[\p{L}\p{N}_]([\p{L}\p{N}_ .\-]*[\p{L}\p{N}_])?`,
  title: "Letters and digits, with spaces, dots, dashes or underscores between them.",
  maxlength: 100,
};

const nameFor = (file) =>
  file.name
    .replace(/\.\w+$/, "")
    .slice(0, NAME_RULE.maxlength)
    .match(/[\p{L}\p{N}_]+/gu)
    ?.join("-") ?? "";

export function trainPage(query) {
  if (!mayOperate()) {
    return {
      title: "Train",
      node: emptyState("Training needs the role operate", "Sign in with a token that has it."),
    };
  }
  const name = input("name", { value: query.monitor, required: true, list: "monitors", ...NAME_RULE });
  const [known, method, fate] = [h("datalist", { id: "monitors" }), select("method", []), h("span.hint")];
  const reviewed = h("div");
  let [names, file, data] = [null, null, null]; // `data` is what the review was made from, and the review

  function request() {
    const { from, to, ...reading } = valuesOf(dataForm);
    const source = file ? reading : { source: "history", from: from && iso(from), to: to && iso(to) };
    return { file, source };
  }

  async function read(report) {
    later.hidden = true;
    report({ stage: "Reading the data…" });
    const asked = request();
    const query = { ...asked.source, monitor: names.includes(name.value) ? name.value : null };
    const preview = await send("POST", "v1/preview", { query, file });
    const outdated = asked.file !== file || JSON.stringify(asked) !== JSON.stringify(request());
    if (outdated) return read(report);
    data = { ...asked, review: new TagReview(preview, data?.review.choices.exclude) };
    later.hidden = false;
    reviewed.replaceChildren(data.review.node);
    await data.review.draw();
  }

  async function train({ alpha, outputs, ...rest }, report) {
    if (!name.reportValidity()) return;
    const asked = {
      ...rest,
      ...data.source,
      ...data.review.choices,
      alpha: alpha / 100,
      outputs: outputs.split(",").map((tag) => tag.trim()),
    };
    const card = await runJob(
      path`v1/monitors/${name.value}/models`,
      { query: asked, file: data.file },
      report,
    );
    if (name.isConnected) location.hash = toMonitor(card.monitor, "models", { version: card.version });
  }

  function use(given) {
    file = given;
    if (given && !name.value) name.value = nameFor(given);
    explainName();
    dataForm.requestSubmit();
  }

  function explainName() {
    const exists = names.includes(name.value);
    stored.hidden = !exists;
    update(
      fate,
      exists
        ? "This adds a version, which goes live only when you activate it."
        : "This makes a new monitor, which goes live at once.",
    );
  }

  const stored = h(
    "div.stack",
    { hidden: true },
    h("h3", "Or use the samples that this monitor has stored"),
    h(
      "div.fields",
      field(`From (${zone(Date.now())})`, timeInput("from")),
      field("To", timeInput("to")),
      h(
        "div.row.end",
        button("Use stored samples", () => use(null)),
      ),
    ),
  );
  const reading = readingOptions();
  reading.onchange = () => file && dataForm.requestSubmit();
  name.oninput = () => {
    if (!file) later.hidden = true; // those were another monitor's samples
    explainName();
  };
  const dataForm = form(
    (_, report) => read(report),
    dropZone("Drop a file of normal operation, or choose one", use),
    reading,
    stored,
  );
  const later = h(
    "div.stack",
    { hidden: true },
    panel("2. Leave out what is not normal", reviewed),
    panel("3. Train", form(train, modelOptions(method), h("div.row", submit("Train"), fate))),
  );
  const naming = h("div.fields", field("Monitor", name, "A new name, or one to retrain."), known);
  const advice = hint(
    "A time column and a column per tag, as your historian exports them. Cover every normal way of running the unit.",
  );

  return {
    title: "Train",
    node: h(
      "div.stack",
      h("div.title", h("h1", "Train")),
      h("section.panel", { inert: true }, h("h2", "1. Give it data"), advice, naming, dataForm),
      later,
    ),
    async refresh() {
      if (names) return;
      const [monitors, methods] = await Promise.all([
        getAll("v1/monitors"),
        choices("/v1/monitors/{name}/models", "method"),
      ]);
      names = monitors.map((monitor) => monitor.name);
      update(
        known,
        names.map((value) => h("option", { value })),
      );
      update(
        method,
        options(methods.map((key) => [key, [methodName(key), METHODS[key]].filter(Boolean).join(": ")])),
      );
      explainName();
      dataForm.parentNode.inert = false;
    },
  };
}

function readingOptions() {
  const detect = ["", "Detect"];
  return h(
    "div.fields",
    field(
      "Time zone of the file",
      input("timezone", { list: "zones", placeholder: "UTC" }),
      "For times that do not name one.",
    ),
    h(
      "datalist",
      { id: "zones" },
      Intl.supportedValuesOf("timeZone").map((value) => h("option", { value })),
    ),
    field(
      "Dates",
      select("date_order", [detect, ["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"]]),
    ),
    field("Decimal mark", select("decimal", [detect, ["point", "Point"], ["comma", "Comma"]])),
    field("Time column", input("time_column", { placeholder: "Detect" })),
    field("Column of tag names", input("tag_column", { placeholder: "Detect" })),
    field("Column of values", input("value_column", { placeholder: "Detect" })),
    field("Encoding", input("encoding", { placeholder: "Such as gbk" })),
  );
}

function modelOptions(method) {
  const auto = { placeholder: "Default" };
  return [
    h(
      "div.fields",
      field("Method", method),
      field(
        "Normal samples over a limit (%)",
        numberInput("alpha", { value: 1, required: true }),
        "Lower is quieter, but misses more.",
      ),
    ),
    h(
      "details",
      h("summary", "More options"),
      h(
        "div.fields",
        field("Components", numberInput("components", { ...auto, step: 1 })),
        field("Lags (samples)", numberInput("lags", { ...auto, step: 1 })),
        field("Smoothing half-life (samples)", numberInput("smoothing", auto)),
        field(
          "Limits",
          select("limits", [
            ["calibrated", "Calibrated on held-out time"],
            ["theory", "From the textbook formulas"],
          ]),
        ),
        field("Quality tags", input("outputs"), "For PLS and CCA, with commas between."),
        field("The unit runs while", input("run_condition"), "Such as FI-101 > 5."),
      ),
    ),
  ];
}
