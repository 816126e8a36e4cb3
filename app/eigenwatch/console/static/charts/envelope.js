// A tag's trend in a preview: the band between its lowest and highest value in each stretch of rows.

import { h } from "../lib/dom.js";
import { colour } from "./plot.js";
import { line } from "./time-chart.js";

const [WIDTH, HEIGHT] = [1000, 100];

/** Where each stretch is on the x axis: a time, or a row number if the table has no times. */
export const positions = (preview) => preview.timestamps?.map(Date.parse) ?? preview.first_rows;

/** A pen that crosses each stretch, the way that the trend is going, draws the band as one line. */
function strokes(preview, tag) {
  const { min, max } = preview.trends[tag];
  const middle = (stretch) => (min[stretch] + max[stretch]) / 2;
  return {
    x: positions(preview).flatMap((place) => [place, place]),
    y: min.flatMap((low, stretch) =>
      middle(stretch + 1) < middle(stretch - 1) ? [max[stretch], low] : [low, max[stretch]],
    ),
    afterGap: preview.after_gap.flatMap((gap) => [gap, false]),
  };
}

export function envelopeTraces(preview, tag) {
  const { x, y, afterGap } = strokes(preview, tag);
  return line(x, y, afterGap, { color: colour("pen"), width: 1 }, "trend");
}

/** Small enough to give each of hundreds of tags its own, which a full chart is not. */
export function sparkline(preview, tag) {
  const { x, y, afterGap } = strokes(preview, tag);
  const { min, max } = preview.tag_reports[tag];
  const across = (place) => (WIDTH * (place - x[0])) / (x.at(-1) - x[0] || 1);
  const down = (value) => HEIGHT * (max > min ? (max - value) / (max - min) : 0.5);
  const moves = y.map((value, at) =>
    value == null
      ? ""
      : `${afterGap[at] || y[at - 1] == null ? "M" : "L"}${across(x[at]).toFixed(1)} ${down(value).toFixed(0)}`,
  );
  const frame = {
    viewBox: `0 -5 ${WIDTH} ${HEIGHT + 10}`,
    preserveAspectRatio: "none",
    "aria-hidden": "true",
  };
  return h("svg.sparkline", frame, h("path", { d: moves.join("") }));
}
