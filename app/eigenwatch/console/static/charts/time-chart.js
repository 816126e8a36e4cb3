// A chart over time: shaded spans, a cursor, gaps as gaps, and picking by pointer or keyboard.

import { placeName, position } from "../lib/format.js";
import { chartArea, colour, plot } from "./plot.js";
import { timeTicks } from "./time-axis.js";

const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity };

let pressed = null; // the chart under a pointer that is down
addEventListener(
  "pointerdown",
  (event) => (pressed = event.button ? null : event.target.closest?.(".chart")),
  true,
);
for (const type of ["pointerup", "pointercancel", "blur"]) addEventListener(type, () => (pressed = null));

/** A line that breaks before each row `afterGap` and at each null. A point with no neighbour gets a dot. */
export function line(times, values, afterGap, style, name) {
  const [x, y] = [[], []];
  times.forEach((time, row) => {
    if (afterGap?.[row]) {
      x.push(time);
      y.push(null);
    }
    x.push(time);
    y.push(values[row]);
  });
  const alone = (row) => y[row] != null && y[row - 1] == null && y[row + 1] == null;
  const dots = [...y.keys()].filter(alone);
  const marker = { size: 4, color: style.color };
  return [
    { x, y, name, mode: "lines", line: { width: 1.25, ...style }, hoverinfo: "skip" },
    {
      x: dots.map((row) => x[row]),
      y: dots.map((row) => y[row]),
      mode: "markers",
      marker,
      hoverinfo: "skip",
    },
  ];
}

/** An unseen trace that answers the pointer with the time and `describe(row)`. */
export function readout(timestamps, values, describe) {
  const text = timestamps.map((at, row) => `${placeName(at)}<br>${describe(row)}`);
  return {
    x: timestamps.map(position),
    y: values,
    text,
    customdata: timestamps,
    mode: "lines",
    line: { width: 0 },
    hoverinfo: "text",
  };
}

export class TimeChart {
  #timestamps = [];
  #listening = false;

  /**
   * `onDrag` gets a span in milliseconds; `onPick` gets a sample's timestamp, or null for none.
   * `picked()` gives the last such pick, which quick keys may have moved on from the one that is drawn.
   */
  constructor(label, size, { onDrag, onPick, picked } = {}) {
    Object.assign(this, { node: chartArea(label, size), onDrag, onPick, picked });
    if (onPick)
      Object.assign(this.node, { tabIndex: 0, role: "application", onkeydown: (event) => this.#step(event) });
  }

  /** Says whether it drew: it will not pull the chart from under a drag. */
  async draw(
    traces,
    {
      range,
      spans = [],
      brackets = [],
      timestamps = [],
      yaxis,
      timed = true,
      labels = true,
      spanColour = "alarm-wash",
    },
  ) {
    if (pressed === this.node) return false;
    this.#timestamps = timestamps;
    const moment = this.picked?.();
    const inView = spans.filter(({ range: [from, to] }) => to >= range[0] && from <= range[1]);
    const upright = (x0, x1) => ({ x0, x1, yref: "paper", y0: 0, y1: 1 });
    const shapes = inView.map((span) => ({
      type: "rect",
      ...upright(...span.range),
      layer: "below",
      fillcolor: colour(spanColour),
      line: { width: 0 },
    }));
    if (moment)
      shapes.push({
        type: "line",
        ...upright(Date.parse(moment), Date.parse(moment)),
        line: { width: 1.5, color: colour("focus") },
      });
    const annotations = inView
      .map(({ range: [from, to], label }) => ({
        x: Math.max(from, range[0]),
        to: Math.min(to, range[1]),
        text: label,
      }))
      .filter(
        ({ x, to, text }) =>
          text && ((to - x) / (range[1] - range[0])) * this.node.clientWidth > 7 * text.length,
      )
      .map(({ x, text }) => ({
        x,
        text,
        xanchor: "left",
        yref: "paper",
        y: 0,
        yanchor: "bottom",
        showarrow: false,
        font: { color: colour("ink") },
      }));
    // A bracket is a span that the user has named. Its outline shows even if it has no length.
    for (const { range: ends, label: text } of brackets) {
      if (ends[1] < range[0] || ends[0] > range[1]) continue;
      const color = colour("focus");
      shapes.push({ type: "rect", ...upright(...ends), line: { width: 1.5, dash: "dot", color } });
      const top = { x: Math.max(ends[0], range[0]), xanchor: "left", yref: "paper", y: 1, yanchor: "top" };
      annotations.push({ ...top, text, showarrow: false, font: { color } });
    }
    if (!traces.some((trace) => trace.x.length)) {
      annotations.push({
        text: "No samples in this period",
        xref: "paper",
        yref: "paper",
        x: 0.5,
        y: 0.5,
        showarrow: false,
      });
    }
    await plot(this.node, traces, {
      xaxis: {
        type: "linear",
        range: [...range],
        fixedrange: !this.onDrag,
        showticklabels: labels,
        ...(timed && timeTicks(range, this.node.clientWidth)),
      },
      yaxis,
      margin: { l: 58, r: 16, t: 4, b: labels ? 34 : 6 },
      shapes,
      annotations,
      dragmode: this.onDrag ? "zoom" : false,
      hovermode: "x",
      hoverdistance: -1,
    });
    this.#listen();
    return true;
  }

  #listen() {
    if (this.#listening) return;
    this.#listening = true;
    this.node.on("plotly_click", ({ points }) => this.onPick?.(points[0].customdata));
    this.node.on("plotly_relayout", (change) => {
      if ("xaxis.range[0]" in change) this.onDrag([change["xaxis.range[0]"], change["xaxis.range[1]"]]);
    });
  }

  #step(event) {
    const [step, last] = [KEY_STEPS[event.key], this.#timestamps.length - 1];
    if (event.key === "Escape") this.onPick(null);
    if (!step || last < 0) return;
    event.preventDefault();
    const moment = Date.parse(this.picked());
    const here = moment ? this.#timestamps.findLastIndex((at) => Date.parse(at) <= moment) : last + 1;
    this.onPick(this.#timestamps[Math.min(last, Math.max(0, here + step))]);
  }
}
