// The bar on every page: where you are, who you are, and whether any alarm needs you.

import { get } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { caller, forgetCaller, hasToken } from "../lib/session.js";
import { button } from "./forms.js";
import { priorityMark } from "./status.js";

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
  const { items, totals } = await get("v1/alarms", {
    attention: true,
    order: "urgency",
    limit: 1,
    totals: true,
  });
  const [active, unseen] = [totals.active, totals.unacknowledged].map((amount) => number(amount));
  const mark = items[0] && priorityMark({ ...items[0], acknowledged: !totals.unacknowledged });
  update(
    annunciator,
    mark
      ? h("a", { href: "#/alarms" }, mark, `${active} active · ${unseen} unacknowledged`)
      : h("span", "No alarm needs attention"),
  );
  document.title = totals.unacknowledged ? `(${unseen}) ${pageTitle}` : pageTitle;
}
