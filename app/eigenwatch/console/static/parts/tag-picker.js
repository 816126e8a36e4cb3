// A field for some of many tags: type a part of a name, pick it from the list, and it becomes a chip.

import { h, update } from "../lib/dom.js";
import { button, field, input } from "./forms.js";

/** Put `node` in a form, `offer` the tags, and read `value`. Each change by the user bubbles a `change`. */
export class TagPicker {
  #tags = [];
  #chosen = [];
  #required = false;
  #box;
  #list = h("datalist");
  #chips = h("div.row.chips");

  /** `option` is the API's name for it, by which an error finds the field. */
  constructor(label, option, help) {
    this.#box = input(null, {
      placeholder: "Add a tag",
      "data-option": option,
      oninput: () => this.#check(),
      onchange: () => this.#take(),
      onkeydown: (event) => {
        if (event.key !== "Enter") return;
        event.preventDefault(); // it adds the tag, and does not send the form
        this.#box.dispatchEvent(new Event("change", { bubbles: true }));
      },
    });
    this.node = field(label, this.#box, help);
    this.#list.id = `${this.#box.id}-tags`;
    this.#box.setAttribute("list", this.#list.id);
    this.node.append(this.#list, this.#chips);
  }

  get value() {
    return [...this.#chosen];
  }

  set value(tags) {
    this.#chosen = [...new Set(tags)];
    this.#draw();
  }

  /** Whether the form needs at least one. */
  set required(required) {
    this.#required = required;
    this.#check();
  }

  /** One that is hidden does not hold up its form. */
  set hidden(hidden) {
    this.node.hidden = this.#box.disabled = hidden;
  }

  offer(tags) {
    this.#tags = tags;
    this.#draw();
  }

  #typed() {
    const text = this.#box.value.trim();
    return this.#tags.includes(text) ? text : this.#tags.find((tag) => tag.toLowerCase() === text.toLowerCase());
  }

  #take() {
    const tag = this.#typed();
    if (tag === undefined) return;
    this.#box.value = "";
    this.value = [...this.#chosen, tag];
  }

  #remove(tag) {
    this.value = this.#chosen.filter((other) => other !== tag);
    this.node.dispatchEvent(new Event("change", { bubbles: true }));
  }

  #check() {
    const unknown = this.#box.value.trim() && this.#typed() === undefined;
    this.#box.setCustomValidity(unknown ? "Pick a tag from the list, or empty this field." : "");
    this.#box.required = this.#required && !this.#chosen.length;
  }

  #draw() {
    const chosen = new Set(this.#chosen);
    const chip = (tag) =>
      h(
        "span.chip",
        { "data-key": tag },
        h("span", tag),
        button("×", () => this.#remove(tag), { "aria-label": `Remove ${tag}` }),
      );
    update(this.#chips, this.#chosen.map(chip));
    update(
      this.#list,
      this.#tags.filter((tag) => !chosen.has(tag)).map((value) => h("option", { value, "data-key": value })),
    );
    this.#check();
  }
}
