// Shows the page that the address names, and keeps it up to date.

import { ApiError } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { watch } from "./lib/live.js";
import { caller, forgetCaller, identify } from "./lib/session.js";
import { alarmPage } from "./pages/alarm.js";
import { alarmsPage } from "./pages/alarms.js";
import { classifiersPage } from "./pages/classifiers.js";
import { fleetPage } from "./pages/fleet.js";
import { modelsPage } from "./pages/models.js";
import { monitorPage } from "./pages/monitor.js";
import { reportPage } from "./pages/report.js";
import { settingsPage } from "./pages/settings.js";
import { signInPage } from "./pages/sign-in.js";
import { sourcesPage } from "./pages/sources.js";
import { trainPage } from "./pages/train.js";
import { refreshHeader, resetHeader } from "./parts/header.js";
import { emptyState } from "./parts/layout.js";

// A page is a function (query, ...path parts) → { title, node, refresh }.
const ROUTES = [
  [/^\/?$/, "fleet", fleetPage],
  [/^\/monitors\/([^/]+)$/, "fleet", monitorPage],
  [/^\/monitors\/([^/]+)\/models$/, "fleet", modelsPage],
  [/^\/monitors\/([^/]+)\/classifiers$/, "fleet", classifiersPage],
  [/^\/monitors\/([^/]+)\/settings$/, "fleet", settingsPage],
  [/^\/alarms$/, "alarms", alarmsPage],
  [/^\/alarms\/(\d+)$/, "alarms", alarmPage],
  [/^\/report$/, "report", reportPage],
  [/^\/sources$/, "sources", sourcesPage],
  [/^\/train$/, "train", trainPage],
];

const main = document.querySelector("main");

function show(page, section) {
  main.replaceChildren(page.node);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);
  resetHeader(page.title, section);
  return page;
}

function showAddressedPage() {
  const { pathname, searchParams } = new URL(location.hash.slice(1).replace(/^\/*/, "/"), location.origin);
  for (const [pattern, section, page] of ROUTES) {
    const parts = pattern.exec(pathname)?.slice(1).map(decodeURIComponent);
    if (parts) return show(page(Object.fromEntries(searchParams), ...parts), section);
  }
  return show(problemPage("There is no such page."));
}

function problemPage(message) {
  const node = emptyState("This cannot be shown", message, h("a", { href: "#/" }, "Go to the fleet"));
  return { title: "Problem", node, problem: message };
}

function open() {
  let page;
  document.querySelector("dialog")?.close();
  watch(
    async () => {
      if (!caller) await identify();
      page ??= showAddressedPage();
      await Promise.all([refreshHeader(), page.refresh?.()]);
    },
    (error) => {
      if (!(error instanceof ApiError)) reportError(error);
      if (error.status !== 401) {
        if (page?.problem !== error.message) page = show(problemPage(error.message));
        return;
      }
      watch(null);
      document.querySelector("dialog")?.close();
      show(signInPage(forgetCaller() ? error.message : "", open));
    },
  );
}

addEventListener("hashchange", open);
open();
