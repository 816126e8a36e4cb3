// The fields that say which model to train.

import { h, update } from "../lib/dom.js";
import { methodName } from "../lib/format.js";
import { field, numberInput, options, select } from "./forms.js";
import { TagPicker } from "./tag-picker.js";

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
const WITH_OUTPUTS = ["pls", "cca"];
const DEFAULTS = { method: "auto", alpha: 0.01, limits: "calibrated", expansion: "linear" };

export class ModelOptions {
  #edited = new Set();
  #outputs = new TagPicker("Quality tags", "outputs", "What the other tags should predict.");
  #context = new TagPicker("Context tags", "context", "Such as load or weather: they explain, and are never blamed.");
  #controls = {
    method: select("method", []),
    alpha: numberInput("alpha", { required: true, min: 0.0000001, max: 50 }),
    components: numberInput("components", { placeholder: "Default", step: 1, min: 1 }),
    lags: numberInput("lags", { placeholder: "Default", step: 1 }),
    smoothing: numberInput("smoothing", { placeholder: "Default" }),
    limits: select("limits", [
      ["calibrated", "Calibrated on held-out time"],
      ["theory", "From the textbook formulas"],
    ]),
    expansion: select("expansion", [
      ["linear", "Linear"],
      ["quadratic", "Quadratic"],
    ]),
    outputs: this.#outputs,
    context: this.#context,
  };

  constructor() {
    const { method, alpha, components, lags, smoothing, limits, expansion } = this.#controls;
    const more = h(
      "details",
      h("summary", "More options"),
      h(
        "div.fields",
        field("Components", components),
        field("Lags (samples)", lags),
        field("Smoothing half-life (samples)", smoothing),
        field("Limits", limits),
        field("Features of SFA", expansion),
      ),
    );
    more.addEventListener("invalid", () => (more.open = true), true);
    this.node = h(
      "div.stack",
      h(
        "div.fields",
        field("Method", method),
        field("Normal samples over a limit (%)", alpha, "Lower is quieter, but misses more."),
        this.#outputs.node,
        this.#context.node,
      ),
      more,
    );
    for (const [key, control] of Object.entries(this.#controls)) {
      (control.node ?? control).onchange = () => {
        this.#edited.add(key);
        this.#suitMethod();
      };
    }
  }

  /** As a training request has them. No context is said aloud, or the monitor's would be taken over. */
  get value() {
    const given = Object.entries(this.#controls).map(([key, control]) => [key, control.value]);
    const { alpha, outputs, context, expansion, ...rest } = Object.fromEntries(given);
    return {
      ...rest,
      alpha: Number(`${Number(alpha)}e-2`),
      expansion: rest.method === "sfa" ? expansion : null,
      outputs: this.#outputs.node.hidden ? [] : outputs,
      context: this.#context.node.hidden || !context.length ? [""] : context,
    };
  }

  offerMethods(methods) {
    const text = (key) => [methodName(key), METHODS[key]].filter(Boolean).join(": ");
    update(this.#controls.method, options(methods.map((key) => [key, text(key)])));
  }

  /** The fields that the user has not edited follow the live model's `card`, if there is one. */
  follow(card, tags) {
    const { alpha, outputs = [], context = [] } = card ?? DEFAULTS;
    const wanted = {
      ...DEFAULTS,
      ...(outputs.length > 0 && { method: card.method }),
      ...card?.options,
      alpha: Number((100 * alpha).toPrecision(12)),
      outputs,
      context,
    };
    for (const [key, control] of Object.entries(this.#controls)) {
      if (!this.#edited.has(key)) control.value = wanted[key] ?? "";
    }
    this.#outputs.offer(tags);
    this.#context.offer(tags);
    this.#suitMethod();
  }

  #suitMethod() {
    const method = this.#controls.method.value;
    this.#outputs.hidden = !WITH_OUTPUTS.includes(method);
    this.#outputs.required = true;
    this.#context.hidden = method === "pls";
    this.#controls.expansion.parentNode.hidden = method !== "sfa";
  }
}
