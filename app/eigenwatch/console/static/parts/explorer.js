// A monitor's scores over time, the tags behind them, and one tag's trend. All share one time window.

import { ScoreCharts } from "../charts/scores.js";
import { TrendChart } from "../charts/trend.js";
import { get, now, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, dateTime, iso, SECOND, timeSpan } from "../lib/format.js";
import { refresh } from "../lib/live.js";
import { alarmRange } from "./alarm-list.js";
import { contributionTable } from "./contributions.js";
import { button, options } from "./forms.js";
import { hint } from "./layout.js";
import { TimeWindow } from "./time-window.js";

const POINTS = 1500;
const BLAMED_TAGS = 10;
// A month of history is costly to explain, so new samples alone wait this many times as long as it last took.
const REST = 5;
const LONGEST_REST = 20 * SECOND;

const between = ([from, to]) => ({ from: iso(from), to: iso(to) });

export class Explorer {
  #window;
  #scores;
  #trend;
  #tag; // the user's choice; without one, the tag most to blame
  #moment = null; // a sample's timestamp, as the service wrote it
  #changes = 0; // by the user
  #shown = {};
  #card = null;
  #blame = h("div.stack");
  #tags = h("select", {
    "aria-label": "Tag to trend",
    onchange: (event) => this.#choose(event.target.value),
  });

  /** `onChange` is told of what the user chose to see. */
  constructor({ range, tag, onChange }) {
    this.#tag = tag;
    this.onChange = () => {
      this.#changes += 1;
      onChange?.({ ...(!this.#window.following && between(this.#window.range)), tag: this.#tag });
      refresh();
    };
    this.#window = new TimeWindow(range, () => this.#pick(null));
    const handlers = { onDrag: (span) => this.#window.show(span), onPick: (moment) => this.#pick(moment) };
    this.#scores = new ScoreCharts(handlers);
    this.#trend = new TrendChart(this.#tags, handlers);
    const help = hint(
      "Drag across a chart to zoom in on a span. Click it, or use the arrow keys, to pick a moment.",
    );
    this.node = h(
      "div.explorer",
      h("section.panel", { "aria-label": "Charts" }, this.#window.node, this.#scores.node, this.#trend.node),
      h("section.panel", { "aria-label": "Contributions" }, h("h2", "Contributions"), this.#blame, help),
    );
  }

  #pick(moment) {
    this.#moment = moment;
    this.onChange();
  }

  #choose(tag) {
    this.#tag = tag;
    this.onChange();
  }

  /** While `alarm` is in view and no moment or span is picked, the contributions are that alarm's. */
  async refresh(monitor, alarm) {
    // A feed that has stopped must show as a growing blank, not as a chart that stands still.
    const newest =
      monitor.status === "no_data" ? now() : Date.parse(monitor.last_sample_at ?? iso(now())) + 1;
    this.#window.advance(
      newest,
      (monitor.period ?? 1) * SECOND,
      alarm ? Date.parse(alarm.started_at) : newest,
    );
    const [range, moment, chosen] = [this.#window.range, this.#moment, this.#tag];
    const asked = JSON.stringify([this.#changes, monitor.active_version, monitor.active_alarms]);
    const data = `${newest} ${monitor.samples}`;
    const began = Date.now();
    if (asked === this.#shown.asked && (data === this.#shown.data || began < this.#shown.restUntil)) return;

    const base = path`v1/monitors/${monitor.name}`;
    const subject = subjectOf(moment, range, alarm, newest);
    const [scores, blame, alarms] = await Promise.all([
      get(`${base}/scores`, { ...between(range), points: POINTS }),
      get(`${base}/contributions`, { ...subject.query, count: BLAMED_TAGS }),
      get("v1/alarms", { monitor: monitor.name, kind: "process", to: iso(range[1]), limit: 200 }),
    ]);
    if (this.#card?.version !== blame.version) this.#card = await get(`${base}/models/${blame.version}`);
    const tags = Object.keys(this.#card.tag_reports);
    // Normal noise would make the trend jump from tag to tag, so only an alarm or a pick moves it.
    const suspect = (subject.pointed || !tags.includes(this.#tags.value)) && blame.contributions[0]?.tag;
    const tag = [chosen, suspect, this.#tags.value, ...this.#card.tags].find((name) => tags.includes(name));
    const trend = await get(`${base}/trend`, { ...between(range), tag, points: POINTS });
    const restUntil = Date.now() + Math.min(LONGEST_REST, REST * (Date.now() - began));

    update(this.#tags, options(tags.map((name) => [name, name])));
    this.#tags.value = tag;
    this.#showBlame(blame, subject, tag);
    const spans = alarms.items.map((one) => ({ range: alarmRange(one, newest), label: `Alarm ${one.id}` }));
    const view = { range, spans, moment };
    const drawn = await Promise.all([
      this.#scores.draw(scores, view),
      this.#trend.draw(withLateBreaks(trend, scores), view),
    ]);
    if (drawn.every(Boolean)) this.#shown = { asked, data, restUntil };
  }

  #showBlame({ rows, exceeded, contributions }, subject, chosen) {
    const basis = exceeded
      ? `Mean of ${count(rows, "sample")} over a limit.`
      : "Nothing here is over a limit, so these shares are ordinary noise.";
    update(
      this.#blame,
      h(
        "div.row",
        h("span.grow", subject.text, h("small", subject.when)),
        this.#moment && button("Clear", () => this.#pick(null)),
      ),
      rows
        ? contributionTable(contributions, {
            abnormal: exceeded,
            chosen,
            onChoose: (tag) => this.#choose(tag),
          })
        : hint("No scored samples here."),
      rows > 0 &&
        !(exceeded && rows === 1) &&
        hint(basis, rows > 1 && " Readings are from when each tag was furthest off."),
    );
  }
}

/** What the contributions are about: a moment, an alarm whose end is in view, or else all that is in view. */
function subjectOf(moment, range, alarm, newest) {
  if (moment)
    return {
      query: { from: moment, to: moment },
      text: "At the picked moment",
      when: dateTime(moment),
      pointed: true,
    };
  const [start, end] = alarm?.kind === "process" ? alarmRange(alarm, newest) : [];
  if (end <= range[1] && end >= range[0]) {
    const span = [Math.max(start, range[0]), end];
    const text = `During alarm ${alarm.id}${alarm.subject && ", with the faults before it"}`;
    return { query: between(span), text, when: timeSpan(...span), pointed: true };
  }
  return { query: between(range), text: "Over the time in view", when: timeSpan(...range), pointed: false };
}

/** Late samples are no part of the stream, so no line may join them to it. */
function withLateBreaks(trend, scores) {
  const late = new Set(scores.timestamps.filter((_, row) => scores.late[row]));
  const isLate = trend.timestamps.map((at) => late.has(at));
  return {
    ...trend,
    after_gap: trend.after_gap.map((gap, row) => gap || isLate[row] !== (isLate[row - 1] ?? isLate[row])),
  };
}
