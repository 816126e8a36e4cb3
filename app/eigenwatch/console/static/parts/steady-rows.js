// Lists that change by themselves, but never under a pointer: a press must hit what it was aimed at.

import { update } from "../lib/dom.js";

const AFTER_TOUCH = 3000; // a finger has left the screen between two taps

/**
 * Gives a function that shows items in `parent`, each drawn by `draw(item, gone)`, and counts the rows.
 *
 * The rows down to the one pointed at keep their places and heights, even if they have `gone` from the
 * list. All other rows, and so the new ones, follow right below. Nothing is kept once the user has chosen
 * another `view`, which is the function's second argument.
 */
export function steadyRows(parent, keyOf, draw) {
  let [shown, pointed, until, asked] = [[], null, 0, undefined];

  parent.onpointerover = ({ target }) => {
    pointed = [...parent.children].find((row) => row.contains(target)) ?? pointed;
    until = Infinity;
  };
  parent.onpointerleave = ({ pointerType }) => {
    until = pointerType === "mouse" ? 0 : Date.now() + AFTER_TOUCH;
  };

  return (items, view) => {
    if (asked !== JSON.stringify(view)) shown = [];
    asked = JSON.stringify(view);
    const rows = [...parent.children];
    const held = shown.slice(0, Date.now() < until ? rows.indexOf(pointed) + 1 : 0);
    const heights = held.map((_, place) => rows[place].getBoundingClientRect().height);
    const listed = new Map(items.map((item) => [keyOf(item), item]));
    const heldKeys = new Set(held.map(keyOf));
    shown = [
      ...held.map((item) => listed.get(keyOf(item)) ?? item),
      ...items.filter((item) => !heldKeys.has(keyOf(item))),
    ];
    const drawn = shown.map((item, place) => {
      const gone = !listed.has(keyOf(item));
      const row = draw(item, gone);
      row.dataset.key = keyOf(item);
      row.classList.toggle("gone", gone);
      if (place < held.length) row.style.height = `${heights[place]}px`;
      return row;
    });
    update(parent, drawn);
    return shown.length;
  };
}
