// What a model has learnt: the variance that its components explain, its training rows, its loadings.

import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";
import { table } from "../parts/layout.js";
import { colour, plot } from "./plot.js";

const LOADED_COMPONENTS = 6;
const MEDIAN_SIZE = 0.6745; // of a standard normal variable

const spaced = (name) => name.replace(/([a-z])(\d+)$/, "$1 $2");

/** The scores of a model that smooths are scaled for their averages; this brings single rows to unit variance. */
export function standardised(points) {
  const spread = (axis) =>
    points.map((point) => Math.abs(point[axis])).sort((a, b) => a - b)[points.length >> 1] / MEDIAN_SIZE;
  const spreads = [0, 1].map((axis) => spread(axis) || 1);
  return points.map((point) => point.slice(0, 2).map((score, axis) => score / spreads[axis]));
}

export function drawVariance(node, { variance_explained: shares }) {
  const x = shares.map((_, place) => place + 1);
  let sum = 0;
  const totals = shares.map((share) => (sum += share));
  const traces = [
    {
      type: "bar",
      x,
      y: shares,
      marker: { color: colour("expected") },
      hovertemplate: "Component %{x}: %{y:.1%}<extra></extra>",
    },
    {
      x,
      y: totals,
      mode: "lines+markers",
      line: { color: colour("ink"), width: 1.25 },
      marker: { size: 4 },
      hovertemplate: "Up to %{x}: %{y:.1%}<extra></extra>",
    },
  ];
  const xaxis = { title: { text: "Component" }, showgrid: false, dtick: x.length <= 15 ? 1 : undefined };
  return plot(node, traces, { xaxis, yaxis: { tickformat: ".0%", range: [0, 1.03] } });
}

/** Scores have unit variance, so two of them stay within √χ²₂(1 − alpha) = √(−2 ln alpha) of the centre. */
export function drawScorePlot(
  node,
  { training_scores: points, components, variance_explained: shares },
  alpha,
  limitRadius,
) {
  const radius = Math.sqrt(-2 * Math.log(alpha));
  const [x, y] = [0, 1].map((axis) => points.map((point) => point[axis] ?? 0));
  const outside = x.map((_, row) => Math.hypot(x[row], y[row]) > radius);
  const marker = {
    size: outside.map((out) => (out ? 7 : 4)),
    symbol: outside.map((out) => (out ? "x" : "circle")),
    color: outside.map((out) => colour(out ? "ink" : "pen")),
    line: { width: 0 },
  };
  const ellipse = (size, dash) => ({
    type: "circle",
    x0: -size,
    x1: size,
    y0: -size,
    y1: size,
    line: { color: colour("ink"), width: 1, dash },
  });
  // A far limit or a wild row would shrink the rest to a dot, so the view is bounded, with such rows on its edge.
  const farthest = Math.min(3 * radius, Math.max(...x.map(Math.abs), ...y.map(Math.abs)));
  const edge = Math.max(radius, farthest, limitRadius < 3 * radius ? limitRadius : 0);
  const shapes = [ellipse(radius, "solid")];
  if (limitRadius && limitRadius <= edge) shapes.push(ellipse(limitRadius, "5px,4px"));
  const pinned = (values) => values.map((value) => Math.max(-edge, Math.min(edge, value)));
  const axis = (place) => {
    const text = components[place] && `${spaced(components[place])} (${percent(shares[place])}), in σ`;
    return {
      title: { text },
      range: [-1.08 * edge, 1.08 * edge],
      zeroline: true,
      zerolinecolor: colour("rule"),
    };
  };
  const traces = [
    {
      name: "rows",
      x: pinned(x),
      y: pinned(y),
      text: x.map((_, row) => `${number(x[row], 3)}, ${number(y[row], 3)}`),
      mode: "markers",
      marker,
      hoverinfo: "text",
    },
  ];
  return plot(node, traces, { xaxis: axis(0), yaxis: axis(1), shapes });
}

/** Tags that load on the same component most strongly stand together. */
export function loadingsTable({ tags, components, loadings }) {
  const rows = tags.map((tag, place) => {
    const own = loadings[place].slice(0, LOADED_COMPONENTS);
    const sizes = own.map(Math.abs);
    return { tag, own, size: Math.max(...sizes), home: sizes.indexOf(Math.max(...sizes)) };
  });
  const cell = (loading) =>
    h(
      "td",
      h(
        "div.signed",
        { style: { "--from": Math.min(0, loading), "--size": Math.abs(loading) } },
        (Math.round(100 * loading) / 100 || 0).toFixed(2).replace("-", "−"),
      ),
    );
  return table(
    ["Tag", ...components.slice(0, LOADED_COMPONENTS).map(spaced)],
    rows
      .sort((a, b) => a.home - b.home || b.size - a.size)
      .map(({ tag, own }) => h("tr", h("th", { scope: "row" }, tag), own.map(cell))),
  );
}
