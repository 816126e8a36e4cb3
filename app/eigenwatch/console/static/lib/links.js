// The console's own addresses.

import { path, withQuery } from "./api.js";

export const toMonitor = (name, tab, query) =>
  withQuery(path`#/monitors/${name}` + (tab ? `/${tab}` : ""), query);
export const toAlarm = (id) => path`#/alarms/${id}`;
export const toAlarms = (query) => withQuery("#/alarms", query);
export const toReport = (query) => withQuery("#/report", query);
export const toTraining = (monitor) => withQuery("#/train", { monitor });

/** What the page's address holds after its path. */
export const linked = () => Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));

/** Notes the state of the page in its address, so that a reload or a colleague sees the same. */
export function remember(query) {
  const address = withQuery(location.hash.split("?")[0], query);
  if (address !== location.hash) history.replaceState(null, "", address);
}
