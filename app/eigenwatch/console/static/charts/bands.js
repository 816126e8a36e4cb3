// Labelled bands over the charts, on their time axis: the unit's mode, and a lane for each alarm at a time.

import { h, update } from "../lib/dom.js";
import { position, timeSpan } from "../lib/format.js";

const SHADES = 4;

/**
 * A piece for each stretch of rows in one mode; none if the models know only one.
 * `cards` holds the card of each version that scored a row. A thinned row stands for those up to the next.
 */
export function modePieces({ timestamps, mode, versions, late, after_gap: afterGap }, cards) {
  const pieces = [];
  let open = null;
  timestamps.forEach((at, row) => {
    if (late[row]) return;
    const [time, { modes = [] }] = [position(at), cards.get(versions[row])];
    const own = modes.length > 1 && modes.find((one) => one.mode === mode[row]);
    const text = own && `${own.mode}: ${own.name}`;
    if (afterGap[row]) open = null;
    if (open) open.range[1] = time;
    if (!own) open = null;
    else if (text !== open?.text) {
      const look = `${own.role} shade-${own.mode % SHADES}`;
      pieces.push((open = { range: [time, time], text, look }));
    }
  });
  return pieces;
}

/** As few lanes as keep the pieces apart. */
function lanes(pieces) {
  const found = [];
  for (const piece of pieces.toSorted((a, b) => a.range[0] - b.range[0])) {
    const free = found.find((lane) => lane.at(-1).range[1] <= piece.range[0]);
    if (free) free.push(piece);
    else found.push([piece]);
  }
  return found;
}

/** `bands` is { name: pieces }, and a piece is { range, text, look }, with an `href` if it leads somewhere. */
export function drawBands(node, bands, [start, end]) {
  const place = (time) => Math.min(1, Math.max(0, (time - start) / (end - start)));
  const draw = ({ range, text, look, href }) => {
    const [from, to] = range.map(place);
    const [title, style] = [`${text}\n${timeSpan(...range)}`, { "--from": from, "--size": to - from }];
    return h(href ? "a" : "span", { class: look, href, title, style, "data-key": href }, h("span", text));
  };
  const band = ([name, pieces]) => {
    const inView = pieces.filter(({ range: [from, to] }) => to >= start && from <= end);
    const drawn = lanes(inView).map((lane) => h("div.lane", lane.map(draw)));
    const about = { role: "group", "aria-label": name, "data-key": name };
    return drawn.length > 0 && h("div.band", about, h("span.hint", name), h("div", drawn));
  };
  update(node, Object.entries(bands).map(band));
}
