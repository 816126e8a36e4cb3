// The one door to plotly.js, and the look that all charts share.

import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";

const CONFIG = { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false };

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** plotly reads some HTML in its labels; this keeps a user's text as text. */
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

let loading = null;

/** The library is large, so it is fetched only once a page has a chart. */
function library() {
  loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new ApiError(0, "The chart library did not load."));
    };
    document.head.append(
      h("script", { src: "console/plotly/plotly.min.js", onload: () => resolve(window.Plotly), onerror }),
    );
  });
  return loading;
}

export function chartArea(label, size = "tall") {
  const node = h(`div.chart.${size}`, { role: "img", "aria-label": label });
  new ResizeObserver(() => {
    if (node.layout && node.clientWidth) window.Plotly.relayout(node, sizeOf(node));
  }).observe(node);
  return node;
}

const sizeOf = (node) => ({ width: node.clientWidth, height: node.clientHeight });

export async function plot(node, traces, { xaxis, yaxis, ...layout }) {
  const Plotly = await library();
  const axis = {
    gridcolor: colour("grid"),
    linecolor: colour("rule"),
    showline: true,
    mirror: true,
    zeroline: false,
    fixedrange: true,
  };
  const look = {
    ...sizeOf(node),
    margin: { l: 58, r: 12, t: 6, b: 42 },
    font: { family: getComputedStyle(node).fontFamily, size: 11, color: colour("quiet") },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: colour("field"),
    hoverlabel: {
      bgcolor: colour("field"),
      bordercolor: colour("quiet"),
      font: { color: colour("ink"), size: 12 },
    },
    showlegend: false,
    dragmode: false,
  };
  await Plotly.react(
    node,
    traces,
    { ...look, ...layout, xaxis: { ...axis, ...xaxis }, yaxis: { ...axis, ...yaxis } },
    CONFIG,
  );
}

/** A caption's key to a chart's lines: { "line" | "dashed" | "dotted" | …: text }. */
export const legend = (entries) =>
  h(
    "span.legend",
    Object.entries(entries).map(([look, text]) => text && h(`span.${look}`, text)),
  );
