// Refreshes the screen, and says so loudly when it cannot: a stale screen must never look healthy.

import { now } from "./api.js";
import { h, update } from "./dom.js";
import { clockTime, dateTime } from "./format.js";

const INTERVAL = 2000;
const STALE_AFTER = 15_000;

const [banner, clock, loading] = ["connection", "clock", "loading"].map((id) => document.getElementById(id));
let current = null;
let timer;
let freshAt = null;
let expectedSince = Date.now();

/** Runs `task` now and every few seconds, in place of the last one. `onRefusal` gets its other errors. */
export function watch(task, onRefusal) {
  clearTimeout(timer);
  current = task && { task, onRefusal, busy: false, again: false };
  loading.hidden = !task;
  expectedSince = Date.now();
  if (task) refresh();
  else showFresh(null);
}

/** Runs the task at once. Runs never overlap, so an old answer cannot overwrite a newer one. */
export async function refresh() {
  const run = current;
  if (!run) return;
  run.again = run.busy;
  if (run.busy) return;
  run.busy = true;
  clearTimeout(timer);
  const error = await run.task().catch((thrown) => thrown);
  run.busy = false;
  if (run !== current) return;
  loading.hidden = true;
  timer = setTimeout(refresh, run.again ? 0 : INTERVAL);
  if (error?.status === 0 || error?.status >= 500) return showStale(error.message);
  showFresh(now());
  if (error) run.onRefusal(error);
}

function showFresh(at) {
  freshAt = at;
  expectedSince = Date.now();
  document.body.classList.remove("stale");
  update(banner);
  update(clock, at && `Updated ${clockTime(at)}`);
}

function showStale(cause) {
  document.body.classList.add("stale");
  document.title = "Connection lost · Eigenwatch";
  const age = freshAt && `What you see is from ${dateTime(freshAt)}.`;
  update(
    banner,
    h("strong", "Connection lost."),
    h("span", cause),
    h("span", age),
    h("span", "Trying again…"),
  );
}

// A request that hangs, or a tablet that slept, reports no error of its own.
setInterval(() => {
  const overdue = current && !document.hidden && Date.now() - expectedSince > STALE_AFTER;
  if (overdue && !banner.hasChildNodes()) showStale("The service is slow to answer.");
}, 500);
document.addEventListener("visibilitychange", refresh);
