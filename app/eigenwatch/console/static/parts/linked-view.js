// What the charts show, as the address of their page holds it.

import { iso, SECOND } from "../lib/format.js";
import { linked, remember } from "../lib/links.js";

export const between = ([from, to]) => ({ from: iso(from), to: iso(to) });

/**
 * The address's view; what it lacks, or what cannot be read, is undefined.
 * `period` is { length, end }, without an end while following. `tag` was chosen, and `suspect` only shown.
 */
export function linkedView() {
  const { from, to, last, moment, tag, suspect } = linked();
  const [start, end] = [from, to].map(Date.parse);
  const following = last > 0 ? { length: last * SECOND } : undefined;
  return {
    period: start < end ? { length: end - start, end } : following,
    moment: /^\d{4}-\d\d-\d\dT[\d:.]+Z$/.test(moment) && Date.parse(moment) ? moment : undefined,
    tag,
    suspect,
  };
}

export function rememberView({ period: { length, end }, moment, tag, suspect }) {
  const period = end == null ? { last: length / SECOND } : between([end - length, end]);
  remember({ ...period, moment, ...(tag ? { tag } : { suspect }) });
}
