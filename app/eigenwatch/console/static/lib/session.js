// Who is signed in. The token lasts as long as the browser tab.

import { get } from "./api.js";

export let caller = null;

export const hasToken = () => sessionStorage.getItem("token") !== null;
export const mayOperate = () => ["operate", "admin"].includes(caller?.role);

export async function identify() {
  caller = await get("v1/caller");
  document.body.classList.toggle("read-only", !mayOperate());
}

export async function signIn(token) {
  sessionStorage.setItem("token", token);
  await identify().catch((error) => {
    forgetCaller();
    throw error;
  });
}

/** Says whether there was a token to forget. */
export function forgetCaller() {
  const had = hasToken();
  sessionStorage.removeItem("token");
  caller = null;
  return had;
}
