// The stretch of time that a monitor's charts show, and the buttons that move it.

import { h, update } from "../lib/dom.js";
import { DAY, HOUR, MINUTE, SECOND, timeSpan } from "../lib/format.js";
import { askForPeriod, button } from "./forms.js";

const LENGTHS = [
  [15 * MINUTE, "15 min"],
  [HOUR, "1 h"],
  [8 * HOUR, "8 h"],
  [DAY, "1 day"],
  [7 * DAY, "7 days"],
  [30 * DAY, "30 days"],
];
const [SHORTEST, LONGEST] = [5 * SECOND, 3650 * DAY];
const USUAL_SAMPLES = 250;

const bounded = (length) => Math.round(Math.min(LONGEST, Math.max(SHORTEST, length)));

export class TimeWindow {
  node = h("div.toolbar");
  #length;
  #end; // null while following the newest sample
  #newest = 0;
  #onChange;

  /** Without an `end` it follows the newest sample, and without a `length` it chooses one. */
  constructor({ length, end } = {}, onChange) {
    this.#length = length && bounded(length);
    this.#end = end ?? null;
    this.#onChange = onChange;
  }

  get following() {
    return this.#end === null;
  }

  get period() {
    return { length: this.#length, end: this.#end };
  }

  get range() {
    const end = this.#end ?? this.#newest;
    return [end - this.#length, end];
  }

  /** Takes in the monitor's newest time and sample period. At first it opens wide enough to show `onset`. */
  advance(newest, period, onset = newest) {
    this.#newest = newest;
    const wanted = Math.max(1.2 * (newest - onset), USUAL_SAMPLES * period);
    this.#length ??= LENGTHS.find(([length]) => length >= wanted)?.[0] ?? wanted;
    this.#render();
  }

  show([from, to]) {
    this.#set(to - from, to);
  }

  #set(length, end) {
    this.#length = bounded(length);
    this.#end = end === null ? null : Math.round(end);
    this.#render();
    this.#onChange();
  }

  #move(scale, shift) {
    const length = this.#length * scale;
    const end = this.range[1] + (length - this.#length) / 2 + shift * length;
    this.#set(length, end >= this.#newest || (this.following && !shift) ? null : end);
  }

  #render() {
    const mover = (sign, label, scale, shift) =>
      button(sign, () => this.#move(scale, shift), { "aria-label": label, title: label });
    const preset = ([length, text]) =>
      button(text, () => this.#set(length, this.#end), { "aria-pressed": String(length === this.#length) });
    update(
      this.node,
      h("div.group", { role: "group", "aria-label": "Length" }, LENGTHS.map(preset)),
      h(
        "div.group",
        mover("‹", "Earlier", 1, -0.5),
        mover("−", "Zoom out", 2, 0),
        mover("+", "Zoom in", 0.5, 0),
        mover("›", "Later", 1, 0.5),
      ),
      button(
        timeSpan(...this.range),
        () => askForPeriod("Show a period", "Show", this.range, (range) => this.show(range)),
        { class: "link", title: "Choose a period" },
      ),
      h("span.grow"),
      h(
        "div.row",
        !this.following && h("strong.paused", "Not following"),
        button(
          this.following ? "Pause" : "Follow live",
          () => this.#set(this.#length, this.following ? this.#newest : null),
          { class: !this.following && "primary" },
        ),
      ),
    );
  }
}
