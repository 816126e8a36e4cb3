// A monitor's scores over time, the tags behind them, and one tag's trend. All share one time window.

import { drawBands, modePieces } from "../charts/bands.js";
import { ScoreCharts } from "../charts/scores.js";
import { TrendChart } from "../charts/trend.js";
import { get, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, SECOND } from "../lib/format.js";
import { refresh } from "../lib/live.js";
import { alarmPiece, onsetOf, presentOf, subjectOf } from "./chart-times.js";
import { contributionTable } from "./contributions.js";
import { button, options } from "./forms.js";
import { hint } from "./layout.js";
import { between, linkedView, rememberView } from "./linked-view.js";
import { TimeWindow } from "./time-window.js";

const POINTS = 1500;
const MOST_ALARMS = 200;
const BLAMED_TAGS = 10;
// A month of history is costly to explain, so new samples alone wait this many times as long as it last took.
const REST = 5;
const LONGEST_REST = 20 * SECOND;

export class Explorer {
  #window;
  #scores;
  #trend;
  #tag; // the user's choice; without one, the suspect
  #suspect; // the tag that was last most to blame
  #moment; // a sample's timestamp, as the service wrote it
  #changes = 0; // by the user
  #shown = {};
  #cards = new Map(); // by version
  #bands = h("div.bands");
  #blame = h("div.stack");
  #tags = h("select", {
    "aria-label": "Tag to trend",
    onchange: (event) => this.#choose(event.target.value),
  });

  /** It opens on the view that the page's address holds, or else on `range` and `tag`. */
  constructor({ range, tag } = {}) {
    const view = linkedView();
    [this.#tag, this.#suspect, this.#moment] = [view.tag ?? tag, view.suspect, view.moment];
    const period = view.period ?? (range && { length: range[1] - range[0], end: range[1] });
    this.#window = new TimeWindow(period, () => {
      this.#pick(null);
      this.#remember();
    });
    const handlers = {
      onDrag: (span) => this.#window.show(span),
      onPick: (moment) => this.#pick(moment),
      picked: () => this.#moment,
    };
    this.#scores = new ScoreCharts(handlers);
    this.#trend = new TrendChart(this.#tags, handlers);
    const charts = [this.#window.node, this.#bands, this.#scores.node, this.#trend.node];
    const help = hint(
      "Drag across a chart to zoom in on a span. Click it, or use the arrow keys, to pick a moment.",
    );
    this.node = h(
      "div.explorer",
      h("section.panel", { "aria-label": "Charts" }, charts),
      h("section.panel", { "aria-label": "Contributions" }, h("h2", "Contributions"), this.#blame, help),
    );
  }

  /** The address gets it once it is drawn: browsers refuse to note one as often as a held key repeats. */
  #pick(moment) {
    this.#moment = moment;
    this.#changes += 1;
    refresh();
  }

  #choose(tag) {
    this.#tag = tag;
    this.#changes += 1;
    this.#remember();
    refresh();
  }

  #remember() {
    if (!this.#changes || !this.node.isConnected) return;
    const { period } = this.#window;
    rememberView({ period, moment: this.#moment, tag: this.#tag, suspect: this.#suspect });
  }

  /** While `alarm` is in view and no moment or span is picked, the contributions are that alarm's. */
  async refresh(monitor, alarm) {
    const newest = await presentOf(monitor);
    const period = (monitor.period ?? 1) * SECOND;
    const lastSample = Date.parse(monitor.last_sample_at) || newest;
    this.#window.advance(newest, period, Math.min(lastSample, alarm ? onsetOf(alarm, period) : newest));
    const [range, moment, chosen] = [this.#window.range, this.#moment, this.#tag];
    const asked = JSON.stringify([this.#changes, monitor.active_version, monitor.active_alarms]);
    const data = `${newest} ${monitor.samples}`;
    const began = Date.now();
    if (asked === this.#shown.asked && (data === this.#shown.data || began < this.#shown.restUntil)) return;

    const base = path`v1/monitors/${monitor.name}`;
    const subject = subjectOf(moment, range, alarm, newest);
    const [scores, blame, { items: alarms }] = await Promise.all([
      get(`${base}/scores`, { ...between(range), points: POINTS }),
      get(`${base}/contributions`, { ...subject.query, count: BLAMED_TAGS }),
      get("v1/alarms", { monitor: monitor.name, ...between(range), limit: MOST_ALARMS }),
    ]);
    for (const version of new Set([blame.version, ...scores.versions]))
      if (!this.#cards.has(version)) this.#cards.set(version, await get(`${base}/models/${version}`));
    const card = this.#cards.get(blame.version);
    const tags = Object.keys(card.tag_reports);
    // Normal noise would make the trend jump from tag to tag, so only an alarm or a pick moves it.
    const worst = blame.contributions[0]?.tag;
    const pointedAt = subject.pointed ? worst : alarm?.kind === "drift" && alarm.subject;
    const tag = [chosen, pointedAt, this.#suspect, worst, ...card.tags].find((name) => tags.includes(name));
    const trend = await get(`${base}/trend`, { ...between(range), tag, points: POINTS });
    const restUntil = Date.now() + Math.min(LONGEST_REST, REST * (Date.now() - began));
    // To show what the user has since moved on from would undo that step. The next refresh is already due.
    if (chosen !== this.#tag || String(range) !== String(this.#window.range)) return;

    update(this.#tags, options(tags.map((name) => [name, name])));
    this.#tags.value = this.#suspect = tag;
    this.#remember();
    this.#showBlame(blame, subject, tag);
    const pieces = alarms.map((one) => alarmPiece(one, newest));
    drawBands(this.#bands, { Mode: modePieces(scores, this.#cards), Alarms: pieces }, range);
    const view = { range, spans: pieces.filter(({ look }) => look === "process") };
    const drifting = [alarm, ...alarms].some((one) => one?.kind === "drift" && one.subject === tag);
    const drawn = await Promise.all([
      this.#scores.draw(scores, view),
      this.#trend.draw(withLateBreaks(trend, scores), { ...view, drifting }),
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

/** Late samples are no part of the stream, so no line may join them to it. */
function withLateBreaks(trend, scores) {
  const late = new Set(scores.timestamps.filter((_, row) => scores.late[row]));
  const isLate = trend.timestamps.map((at) => late.has(at));
  return {
    ...trend,
    after_gap: trend.after_gap.map((gap, row) => gap || isLate[row] !== (isLate[row - 1] ?? isLate[row])),
  };
}
