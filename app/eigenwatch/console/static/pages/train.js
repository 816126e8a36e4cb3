// Training in three steps: give the data, look it over, train.
// A model is only ever trained on the request that its review was made from.

import { choices, get, getAll, path, runJob, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { iso, zone } from "../lib/format.js";
import { toMonitor } from "../lib/links.js";
import { NAME_RULE } from "../lib/names.js";
import { caller, mayOperate } from "../lib/session.js";
import { button, dropZone, field, form, input, submit, timeInput, valuesOf } from "../parts/forms.js";
import { emptyState, hint, panel } from "../parts/layout.js";
import { importButton } from "../parts/model-import.js";
import { ModelOptions } from "../parts/model-options.js";
import { readingOptions } from "../parts/reading-options.js";
import { TagReview } from "../parts/tag-review.js";

const nameFor = (file) =>
  file.name
    .replace(/\.\w+$/, "")
    .slice(0, NAME_RULE.maxlength)
    .match(/[\p{L}\p{N}_]+/gu)
    ?.join("-") ?? "";

// No address can hold a file, so the last visit's page is kept, for Back and Forward to return to.
let visit = null;

export function trainPage(query) {
  if (!mayOperate()) {
    return {
      title: "Train",
      node: emptyState("Training needs the role operate", "Sign in with a token that has it."),
    };
  }
  if (visit?.caller !== caller || visit.id !== history.state?.visit) {
    visit = { id: Math.random(), caller, page: newPage(query) };
    history.replaceState({ visit: visit.id }, "");
  }
  let loaded = false;
  const { node, load } = visit.page;
  return {
    title: "Train",
    node,
    async refresh() {
      if (!loaded) await load();
      loaded = true;
    },
  };
}

function newPage(query) {
  const name = input("name", { value: query.monitor, required: true, list: "monitors", ...NAME_RULE });
  const [known, fate, reviewed] = [h("datalist", { id: "monitors" }), h("span.hint"), h("div")];
  const model = new ModelOptions();
  let live = new Map(); // each monitor's active version
  let file; // null for the stored samples; undefined until there is either
  let offeredName = "";
  let lastRead = null;
  let shown = null; // the review, and the request that it was made from

  function request() {
    const { from, to, period, run_condition, ...reading } = valuesOf(dataForm);
    const source = file ? reading : { source: "history", from: from && iso(from), to: to && iso(to) };
    const monitor = live.has(name.value) ? name.value : null;
    return { file, monitor, version: live.get(monitor), query: { ...source, period, run_condition } };
  }

  const isWanted = (asked) => asked?.file === file && JSON.stringify(asked) === JSON.stringify(request());

  async function read(report) {
    const asked = (lastRead = request());
    const { monitor, version } = asked;
    if (file === undefined || (!file && !monitor)) return;
    report({ stage: "Reading the data…" });
    const [preview, card] = await Promise.all([
      send("POST", "v1/preview", { query: { ...asked.query, monitor }, file }),
      monitor && get(path`v1/monitors/${monitor}/models/${version}`),
    ]).catch((error) => {
      [later.hidden, later.inert] = [true, false];
      throw error;
    });
    const earlier = shown && {
      review: shown.review,
      sameFile: Boolean(file) && shown.asked.file === asked.file,
    };
    shown = { asked, preview, review: new TagReview(preview, card, earlier) };
    model.follow(card, Object.keys(preview.tag_reports));
    reviewed.replaceChildren(shown.review.node);
    later.hidden = false;
    markStale();
    await shown.review.draw();
    return hint(`Below: ${asked.file?.name ?? `the stored samples of ${monitor}`}.`);
  }

  async function train(_, report) {
    if (!name.reportValidity() || !dataForm.reportValidity()) return;
    const { asked, preview, review } = shown;
    await findMonitors();
    if (!isWanted(asked))
      throw new Error("The monitor has changed, so the data is read again. Look it over, then train.");
    const unseen = !asked.file && { to: preview.ends_at }; // samples that came after the review stay out
    const fields = { ...asked.query, ...unseen, ...review.choices, ...model.value, file: asked.file };
    const { monitor, version } = await runJob(
      path`v1/monitors/${name.value}/models`,
      { form: fields },
      report,
    );
    const address = toMonitor(monitor, "models", { version });
    if (name.isConnected) location.hash = address;
    return h("a", { href: address }, `Version ${version} of ${monitor} is trained.`);
  }

  function markStale() {
    const exists = live.has(name.value);
    stored.hidden = stored.disabled = !exists;
    if (!file && !exists) later.hidden = true; // those were another monitor's samples
    later.inert = !later.hidden && !(dataForm.checkValidity() && isWanted(shown.asked));
    update(
      fate,
      exists
        ? "This adds a version, which goes live only when you activate it."
        : "This makes a new monitor, which goes live at once.",
    );
  }

  function follow() {
    markStale();
    if (dataForm.checkValidity() && !isWanted(lastRead)) dataForm.requestSubmit();
  }

  function use(given) {
    file = given;
    if (given && name.value === offeredName) name.value = offeredName = nameFor(given);
    markStale();
    dataForm.requestSubmit();
  }

  const stored = h(
    "fieldset.stack",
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
  const dataForm = form(
    (_, report) => read(report),
    dropZone("Drop a file of normal operation, or choose one", use),
    readingOptions({ open: true }),
    stored,
    h("h3", "Which rows to learn from"),
    h(
      "div.fields",
      field(
        "The unit runs while",
        input("run_condition"),
        "Such as FI-101 > 5. Empty: as the monitor has it.",
      ),
      field(
        "Align on a grid",
        input("period"),
        "Its step, such as 5min, for tags logged at different moments.",
      ),
    ),
  );
  dataForm.oninput = ({ target }) => target.name && markStale();
  dataForm.onchange = ({ target }) => target.name && follow();
  name.oninput = follow;
  const later = h(
    "div.stack.review",
    { hidden: true },
    panel("2. Leave out what is not normal", reviewed),
    panel("3. Train", form(train, model.node, h("div.row", submit("Train"), fate))),
  );
  const naming = h("div.fields", field("Monitor", name, "A new name, or one to retrain."), known);
  const advice = hint(
    "A time column and a column per tag, as your historian exports them. Cover every normal way of running the unit.",
  );
  const first = h("section.panel", { inert: true }, h("h2", "1. Give it data"), advice, naming, dataForm);

  async function findMonitors() {
    const monitors = await getAll("v1/monitors");
    live = new Map(monitors.map((monitor) => [monitor.name, monitor.active_version]));
    update(
      known,
      monitors.map((monitor) => h("option", { value: monitor.name })),
    );
    follow();
  }

  async function load() {
    model.offerMethods(await choices("/v1/monitors/{name}/models", "method"));
    await findMonitors();
    first.inert = false;
  }

  return {
    node: h("div.stack", h("div.title", h("h1.grow", "Train"), importButton(query.monitor)), first, later),
    load,
  };
}
