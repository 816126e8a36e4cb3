import { h } from "../lib/dom.js";
import { signIn } from "../lib/session.js";
import { errorNote, field, form, input, submit } from "../parts/forms.js";
import { hint } from "../parts/layout.js";

/** `refusal` says why the last token stopped working, if there was one. */
export function signInPage(refusal, onSignedIn) {
  const reason = h("div", refusal && errorNote(refusal));
  const token = input("token", { type: "password", required: true, autofocus: true, pattern: "[ -~]+" });
  const content = form(
    (values) => {
      reason.remove();
      return signIn(values.token.trim()).then(onSignedIn);
    },
    field("Token", token, "Ask an admin for one. It is kept until you close this tab."),
    h("div.row", submit("Sign in")),
  );
  const node = h(
    "section.panel.lone",
    h("h1", "Sign in"),
    hint("You are signed out, and this screen shows no alarms."),
    reason,
    content,
  );
  return { title: "Sign in", node };
}
