// How well a classifier tells its classes apart.

import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { plain, plot } from "./plot.js";

// Muted, so that none reads as an alarm. 6 colours and 7 symbols make 42 pairs.
const COLOURS = ["#3d4752", "#4a7fb0", "#5f9a80", "#9a8558", "#8a76a8", "#8d99a5"];
const SYMBOLS = ["circle", "square-open", "diamond", "cross", "triangle-up-open", "x", "star-open"];
const GLYPHS = "●□◆✚△✖☆";

/** Two classes have a single Fisher direction; then each class gets a line of its own. */
export function drawFisherPlot(node, { classes, projections: { labels, points } }, [across, up]) {
  const flat = points[0].length < 2;
  const traces = classes.map((name, place) => {
    const own = points.filter((_, row) => labels[row] === name);
    return {
      name: `${place + 1}. ${plain(name)}`,
      x: own.map((point) => point[across]),
      y: own.map((point, row) => (flat ? place + 0.5 * (row / own.length) : point[up])),
      mode: "markers",
      marker: {
        size: 6,
        opacity: 0.8,
        color: COLOURS[place % COLOURS.length],
        symbol: SYMBOLS[place % SYMBOLS.length],
      },
      hovertemplate: "%{fullData.name}<extra></extra>",
    };
  });
  const yaxis = flat
    ? { showticklabels: false, showgrid: false }
    : { title: { text: `Fisher direction ${up + 1}` } };
  return plot(node, traces, {
    xaxis: { title: { text: `Fisher direction ${across + 1}` } },
    yaxis,
  });
}

/** Beside the plot and not in it, where long names would leave the points no room. */
export function classLegend({ classes }) {
  const glyph = (place) =>
    h("span", { style: { color: COLOURS[place % COLOURS.length] }, "aria-hidden": "true" }, GLYPHS[place % GLYPHS.length]);
  return h(
    "ul.classes",
    classes.map((name, place) => h("li", glyph(place), ` ${place + 1}. ${name}`)),
  );
}

export function confusionMatrix({ classes, confusion }) {
  const row = (counts, truth) => {
    const total = counts.reduce((a, b) => a + b) || 1;
    const cell = (rows, verdict) =>
      h(
        verdict === truth ? "td.number.right" : "td.number.wrong",
        { style: { "--share": rows / total } },
        rows ? number(rows) : "·",
      );
    return h(
      "tr",
      h("th", { scope: "row" }, `${truth + 1}. ${classes[truth]}`),
      counts.map(cell),
      h("td.number", percent(counts[truth] / total)),
    );
  };
  const headings = classes.map((name, place) => h("th.number", { scope: "col", title: name }, place + 1));
  const head = h(
    "thead",
    h(
      "tr",
      h("th", { scope: "col" }, "Truly ↓ Taken for →"),
      headings,
      h("th.number", { scope: "col" }, "Right"),
    ),
  );
  return h("div.scroll", h("table.confusion", head, h("tbody", confusion.map(row))));
}
