// The bar on every page: where you are, who you are, and whether any alarm needs you.

import { get } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { caller, forgetCaller, hasToken } from "../lib/session.js";
import { button } from "./forms.js";
import { byUrgency, priorityMark } from "./status.js";

const MOST_COUNTED = 100;

const annunciator = document.getElementById("annunciator");
let pageTitle = "";

export function resetHeader(title, section) {
  document.title = pageTitle = `${title} · Eigenwatch`;
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = link.dataset.section === section ? "page" : null;
  }
  const signedIn = caller && hasToken();
  update(
    document.getElementById("caller"),
    signedIn && [`${caller.name} (${caller.role})`, button("Sign out", signOut)],
  );
  if (!caller) update(annunciator);
}

function signOut() {
  forgetCaller();
  location.reload(); // leaves nothing of the plant in the page
}

export async function refreshHeader() {
  const { items, next } = await get("v1/alarms", { attention: true, limit: MOST_COUNTED });
  const tally = (alarms) => `${alarms.length}${next ? "+" : ""}`;
  const active = items.filter((alarm) => alarm.state === "active");
  const unseen = items.filter((alarm) => !alarm.acknowledged);
  const [worst] = [...unseen, ...items].sort(byUrgency);
  const text = `${tally(active)} active · ${tally(unseen)} unacknowledged`;
  update(
    annunciator,
    worst ? h("a", { href: "#/alarms" }, priorityMark(worst), text) : h("span", "No alarm needs attention"),
  );
  document.title = unseen.length ? `(${tally(unseen)}) ${pageTitle}` : pageTitle;
}
