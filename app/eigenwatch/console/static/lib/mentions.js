// The service's sentences name an option as `option` or `option=value`. A page names its control instead.
// A control stands for the option that is its `name`, or for those that its `data-option` lists.

import { h } from "./dom.js";

// For sentences that are also read away from the control, as on a model's card.
const ELSEWHERE = {
  Train: {
    omit: "Leave out a period",
    run_condition: "The unit runs while",
    period: "Align on a grid",
    timezone: "Time zone of the file",
    date_order: "Dates",
    decimal: "Decimal mark",
    tag_column: "Column of tag names",
    value_column: "Column of values",
    encoding: "Encoding",
    good_quality: "Code for good quality",
  },
  Settings: { tags_out_of_service: "Tags out of service", retrain_history_days: "Learn from the last (days)" },
};

export function mention(text) {
  const [place, value] = text.split("=");
  const option = place.split(".").findLast((step) => !/^\d+$/.test(step)) ?? place; // as in policy.tags.0
  const control = controlFor(option);
  if (!control) {
    const page = Object.keys(ELSEWHERE).find((name) => Object.hasOwn(ELSEWHERE[name], option));
    if (!page) return h("code", text);
    return `“${ELSEWHERE[page][option]}”${value ? ` (${value})` : ""} on the ${page} page`;
  }
  const label = (control.labels?.[0] ?? control).textContent.replace(/…$/, "");
  const choice = [...(control.options ?? [])].find((one) => one.value === value)?.text ?? value;
  const onclick = () => reveal(controlFor(option));
  return h("button.link", { type: "button", onclick }, choice ? `“${label}: ${choice}”` : `“${label}”`);
}

function controlFor(option) {
  const [scope, name] = [document.querySelector("dialog") ?? document.querySelector("main"), CSS.escape(option)];
  const found = [...scope.querySelectorAll(`[name="${name}"], [data-option~="${name}"]`)];
  return found.find((control) => !control.closest("[hidden]"));
}

function reveal(control) {
  control?.closest("details")?.setAttribute("open", "");
  control?.focus();
}
