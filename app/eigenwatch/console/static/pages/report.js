// The fleet report of the period that the address names. It is read once, and is made to be printed.

import { get, now } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { DAY, dateTime, iso, timeSpan } from "../lib/format.js";
import { remember, toReport } from "../lib/links.js";
import { askForPeriod, button, errorNote } from "../parts/forms.js";
import { reportSections } from "../parts/report-sections.js";

/** Names with their start and end, by the local calendar. Weeks begin on Monday. */
function quickPeriods() {
  const today = new Date(now());
  const day = (shift) => new Date(today.getFullYear(), today.getMonth(), today.getDate() + shift);
  const month = (shift) => new Date(today.getFullYear(), today.getMonth() + shift);
  const monday = -((today.getDay() + 6) % 7);
  return [
    ["Yesterday", day(-1), day(0)],
    ["This week", day(monday), day(monday + 7)],
    ["Last week", day(monday - 7), day(monday)],
    ["This month", month(0), month(1)],
    ["Last month", month(-1), month(0)],
  ];
}

export function reportPage({ from, to, all }) {
  const [subtitle, body] = [h("p.grow"), h("div.stack")];
  let [report, isRead] = [null, false];

  const go = (period) => location.assign(toReport({ from: iso(period[0]), to: iso(period[1]), all }));
  const quick = ([name, ...period]) =>
    button(name, () => go(period), { "aria-pressed": String(period.map(iso).join() === `${from},${to}`) });
  const shown = () => (report ? [report.from, report.to].map(Date.parse) : [now() - 7 * DAY, now()]);
  const everyRow = h("input", {
    type: "checkbox",
    checked: Boolean(all),
    onchange() {
      all = everyRow.checked ? "1" : null;
      remember({ from, to, all });
      render();
    },
  });
  const toolbar = h(
    "div.toolbar",
    quickPeriods().map(quick),
    button("Other period…", () => askForPeriod("Report on a period", "Show", shown(), go)),
    h("span.grow"),
    h("label.line", everyRow, "List every row"),
    button("Print", () => print(), { class: "primary" }),
  );

  function render() {
    if (!report) return;
    update(subtitle, timeSpan(report.from, report.to), h("small", `Made ${dateTime(report.made_at)}`));
    update(body, reportSections(report, Boolean(all)));
  }

  return {
    title: "Report",
    node: h("div.stack.report", h("div.title", h("h1", "Fleet report"), subtitle), toolbar, body),
    async refresh() {
      if (isRead) return;
      report = await get("v1/report", { from, to }).catch((error) => {
        if (error.status !== 422) throw error;
        update(body, errorNote(error.message));
      });
      isRead = true;
      render();
    },
  };
}
