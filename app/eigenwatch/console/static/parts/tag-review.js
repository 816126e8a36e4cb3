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
  #periods;
  #ticks; // tag → whether to use it, where the user has said
  #card;
  #notes;
  #noteList = h("div.stack");
  #caption = h("figcaption");
  #periodList = h("div.row");
  #tally = h("span.hint.grow");
  // Of thousands of sparklines, few are ever scrolled to.
  #inView = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter(({ isIntersecting }) => isIntersecting)) {
      this.#inView.unobserve(target);
      target.append(sparkline(this.#preview, target.dataset.tag));
    }
  });

  /**
   * Tags that the live model's `card` excludes start unticked. What the user chose in an `earlier.review`
   * stands, and if that was of the `earlier.sameFile`, the periods stay on their rows.
   */
  constructor(preview, card, earlier) {
    [this.#preview, this.#card] = [preview, card];
    const before = earlier?.review.#periods ?? [];
    this.#ticks = new Map(earlier?.review.#ticks);
    this.#periods = earlier?.sameFile ? moved(before, earlier.review.#preview, preview) : before;
    const reports = Object.entries(preview.tag_reports);
    [this.#tag] = reports.find(([, report]) => report.max > report.min) ?? reports[0];
    const onDrag = preview.timestamps && ((range) => this.#leaveOut(range));
    this.#chart = new TimeChart("Trend of the chosen tag", "trend", { onDrag });
    for (const [tag, report] of reports) this.#rows.set(tag, this.#row(tag, report));
    const search = input("", {
      type: "search",
      placeholder: "Find a tag",
      "aria-label": "Find a tag",
      oninput: () => this.#filter(search.value),
    });
    const ignored = Object.entries(preview.ignored).map(
      ([column, why]) => `The column ${column} is not read as a tag: ${why}.`,
    );
    this.#notes = [
      ...preview.warnings,
      ...ignored,
      String(before) !== String(this.#periods) && "The times have changed, and the periods left out have moved with their rows.",
      before.length > 0 && !preview.timestamps && "These rows have no times, so no period is left out.",
    ].filter(Boolean);
    this.node = h(
      "div.stack",
      facts({
        Rows: number(preview.rows),
        Tags: reports.length,
        "Sample period": preview.period && duration(preview.period * SECOND),
        Covers: preview.timestamps ? timeSpan(...this.#extent) : "No times; rows count as consecutive",
        "Times without a zone are in": preview.timestamps && preview.timezone,
      }),
      this.#noteList,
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

  /** The options of a training request that say what was left out. An empty name says that no tag is. */
  get choices() {
    const exclude = [...this.#rows.keys()].filter((tag) => !this.#isUsed(tag));
    if (exclude.length === this.#rows.size) throw new Error("No tag is ticked. Tick those to learn from.");
    const periods = this.#preview.timestamps ? this.#periods : [];
    return { exclude: exclude.length ? exclude : [""], omit: periods.map((range) => range.map(iso).join("/")) };
  }

  get #extent() {
    const { timestamps, ends_at: end, rows } = this.#preview;
    return timestamps ? wholeSeconds([timestamps[0], end].map(Date.parse)) : [0, rows - 1];
  }

  #isUsed(tag) {
    return this.#ticks.get(tag) ?? this.#card?.dropped_tags[tag] !== "excluded";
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
      timestamps && [
        button("Leave out a period…", () => this.#askForPeriod(), { "data-option": "omit" }),
        this.#periods.map(chip),
      ],
    );
    update(this.#noteList, warnings(this.#notes)); // now that the controls which they name are on the page
    const ticked = [...this.#rows.keys()].filter((tag) => this.#isUsed(tag)).length;
    update(
      this.#tally,
      `${ticked} of ${count(this.#rows.size, "tag")} ticked. Select a row to see its trend above.`,
    );
    for (const [tag, row] of this.#rows) row.classList.toggle("chosen", tag === this.#tag);
    const x = positions(this.#preview);
    const [first, last] = this.#extent;
    const room = (last - first) / 100 || 1; // so that a drag can take in the first and last rows
    const spans = this.#periods.map((range) => ({ range, label: "Left out" }));
    this.node.style.setProperty("--left-out", shading(this.#periods, x[0], x.at(-1)));
    const view = {
      range: [first - room, last + room],
      spans,
      spanColour: "omitted",
      timed: Boolean(timestamps),
    };
    await this.#chart.draw(envelopeTraces(this.#preview, this.#tag), view);
  }

  #row(tag, report) {
    const use = h("input", { type: "checkbox", checked: this.#isUsed(tag), "aria-label": `Use ${tag}` });
    use.onchange = () => this.#change(() => this.#use(tag, use.checked));
    const statuses = Object.entries(report.status_counts).map(
      ([text, times]) => `“${text}” ${number(times)} times`,
    );
    const flaw = report.min == null ? "No readings" : report.min === report.max ? "Constant" : null;
    const spark = h("td.spark", { "data-tag": tag });
    this.#inView.observe(spark);
    return h(
      "tr.pick",
      { onclick: () => this.#change(() => (this.#tag = tag)) },
      h("td.narrow", use),
      h("th", { scope: "row" }, button(tag, null, { class: "link" })),
      spark,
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
    this.#ticks.set(tag, used);
    this.#rows.get(tag).querySelector("input").checked = used;
  }

  #useShown(used) {
    this.#change(() => this.#rows.forEach((row, tag) => row.hidden || this.#use(tag, used)));
  }

  #filter(text) {
    for (const [tag, row] of this.#rows) row.hidden = !tag.toLowerCase().includes(text.trim().toLowerCase());
  }

  #leaveOut(range) {
    this.#change(() => this.#periods.push(wholeSeconds(range)));
  }

  #restore(range) {
    this.#change(() => (this.#periods = this.#periods.filter((other) => other !== range)));
  }

  #askForPeriod() {
    askForPeriod("Leave out a period", "Leave out", this.#extent, (range) => this.#leaveOut(range));
  }
}

const wholeSeconds = ([from, to]) => [Math.floor(from / SECOND) * SECOND, Math.ceil(to / SECOND) * SECOND];

/** The periods over the same rows, in another reading of one file. Each end goes as the row nearest to it. */
function moved(periods, before, after) {
  if (!after.landmarks || before.landmarks?.length !== after.landmarks.length) return periods;
  const [was, is] = [before, after].map(({ landmarks }) => landmarks.map(Date.parse));
  const move = (time) => {
    const nearest = was.reduce((best, at, row) => (Math.abs(at - time) < Math.abs(was[best] - time) ? row : best), 0);
    return time + is[nearest] - was[nearest];
  };
  return periods.map((range) => range.map(move).sort((a, b) => a - b));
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
