// A previewed table, tag by tag, in which the user leaves out tags and periods.

import { envelopeTraces, positions, sparkline } from "../charts/envelope.js";
import { TimeChart } from "../charts/time-chart.js";
import { h, update } from "../lib/dom.js";
import { count, duration, iso, number, percent, SECOND, timeSpan } from "../lib/format.js";
import { askForPeriod, attempt, button, input } from "./forms.js";
import { facts, table, warnings } from "./layout.js";

export class TagReview {
  #preview;
  #tag;
  #chart;
  #rows = new Map();
  #periods = [];
  #excluded = new Set();
  #caption = h("figcaption");
  #periodList = h("div.row");
  #tally = h("span.hint.grow");

  /** `excluded` are tags that the user left out of an earlier reading of the data. */
  constructor(preview, excluded = []) {
    this.#preview = preview;
    const reports = Object.entries(preview.tag_reports);
    [this.#tag] = reports.find(([, report]) => report.max > report.min) ?? reports[0];
    const onDrag = preview.timestamps && ((range) => this.#leaveOut(range));
    this.#chart = new TimeChart("Trend of the chosen tag", "trend", { onDrag });
    for (const [tag, report] of reports) this.#rows.set(tag, this.#row(tag, report));
    for (const tag of excluded) if (this.#rows.has(tag)) this.#use(tag, false);
    const search = input("", {
      type: "search",
      placeholder: "Find a tag",
      "aria-label": "Find a tag",
      oninput: () => this.#filter(search.value),
    });
    const ignored = Object.entries(preview.ignored).map(
      ([column, why]) => `The column ${column} is not read as a tag: ${why}.`,
    );
    this.node = h(
      "div.stack",
      facts({
        Rows: number(preview.rows),
        Tags: reports.length,
        "Sample period": preview.period && duration(preview.period * SECOND),
        Covers: preview.timestamps
          ? `About ${timeSpan(preview.timestamps[0], preview.timestamps.at(-1))}`
          : "No times; rows count as consecutive",
      }),
      warnings([...preview.warnings, ...ignored]),
      h("figure", this.#caption, this.#chart.node),
      this.#periodList,
      h(
        "div.row",
        this.#tally,
        search,
        button("Use all", () => this.#useShown(true)),
        button("Use none", () => this.#useShown(false)),
      ),
      h(
        "div.long",
        table(
          ["Use", "Tag", "Trend", "#Lowest", "#Highest", "Unit", "#Missing", "Notes"],
          [...this.#rows.values()],
        ),
      ),
    );
  }

  /** The options of a training request that say what was left out. */
  get choices() {
    return { exclude: [...this.#excluded], omit: this.#periods.map((range) => range.map(iso).join("/")) };
  }

  async draw() {
    const { timestamps, tag_reports: reports } = this.#preview;
    const unit = reports[this.#tag].unit;
    const help = timestamps ? "Drag across an upset or a shutdown to leave it out." : "By row number.";
    update(
      this.#caption,
      h("h3", this.#tag),
      h("span.hint.grow", unit && `in ${unit}`),
      h("span.hint", help),
    );
    const chip = (range) =>
      h(
        "span.chip",
        { "data-key": String(range) },
        `Left out: ${timeSpan(...range)}`,
        button("×", () => this.#restore(range), { "aria-label": "Put this period back" }),
      );
    update(
      this.#periodList,
      timestamps && [button("Leave out a period…", () => this.#askForPeriod()), this.#periods.map(chip)],
    );
    update(
      this.#tally,
      `${this.#rows.size - this.#excluded.size} of ${count(this.#rows.size, "tag")} ticked. Select a row to see its trend above.`,
    );
    for (const [tag, row] of this.#rows) row.classList.toggle("chosen", tag === this.#tag);
    const x = positions(this.#preview);
    const room = (x.at(-1) - x[0]) / 100 || 1; // so that a drag can take in the first and last rows
    const spans = this.#periods.map((range) => ({ range, label: "Left out" }));
    this.node.style.setProperty("--left-out", shading(this.#periods, x[0], x.at(-1)));
    const view = {
      range: [x[0] - room, x.at(-1) + room],
      spans,
      spanColour: "omitted",
      timed: Boolean(timestamps),
    };
    await this.#chart.draw(envelopeTraces(this.#preview, this.#tag), view);
  }

  #row(tag, report) {
    const use = h("input", { type: "checkbox", checked: true, "aria-label": `Use ${tag}` });
    use.onchange = () => this.#change(() => this.#use(tag, use.checked));
    const statuses = Object.entries(report.status_counts).map(
      ([text, times]) => `“${text}” ${number(times)} times`,
    );
    const flaw = report.min == null ? "No readings" : report.min === report.max ? "Constant" : null;
    return h(
      "tr.pick",
      { onclick: () => this.#change(() => (this.#tag = tag)) },
      h("td.narrow", use),
      h("th", { scope: "row" }, button(tag, null, { class: "link" })),
      h("td.spark", sparkline(this.#preview, tag)),
      h("td.number", number(report.min)),
      h("td.number", number(report.max)),
      h("td", report.unit),
      h("td.number", report.missing_share ? percent(report.missing_share) : "–"),
      h(
        "td",
        flaw && h("small", `${flaw}; the model will not use it`),
        statuses.length > 0 && h("small", statuses.join(", ")),
      ),
    );
  }

  #change(edit) {
    edit();
    attempt(() => this.draw());
  }

  #use(tag, used) {
    this.#excluded[used ? "delete" : "add"](tag);
    this.#rows.get(tag).querySelector("input").checked = used;
  }

  #useShown(used) {
    this.#change(() => this.#rows.forEach((row, tag) => row.hidden || this.#use(tag, used)));
  }

  #filter(text) {
    for (const [tag, row] of this.#rows) row.hidden = !tag.toLowerCase().includes(text.toLowerCase());
  }

  #leaveOut(range) {
    this.#change(() => this.#periods.push(range.map((time) => Math.round(time / SECOND) * SECOND)));
  }

  #restore(range) {
    this.#change(() => (this.#periods = this.#periods.filter((other) => other !== range)));
  }

  #askForPeriod() {
    askForPeriod(
      "Leave out a period",
      "Leave out",
      [0, -1].map((end) => positions(this.#preview).at(end)),
      (range) => this.#leaveOut(range),
    );
  }
}

/** A background for the sparklines that greys the periods left out. */
function shading(periods, first, last) {
  const at = (time) => `${(100 * (time - first)) / (last - first)}%`;
  const bands = periods.map(
    ([from, to]) =>
      `linear-gradient(to right, transparent ${at(from)}, var(--omitted) 0 ${at(to)}, transparent 0)`,
  );
  return bands.join(", ") || "none";
}
