// A form over a monitor's settings. It follows what is in force, and never saves over a change that it has not shown.

import { get, path, send } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { mayOperate } from "../lib/session.js";
import { form, submit } from "./forms.js";
import { facts } from "./layout.js";

/*
 * A setting has:
 *   key, label   its name in the policy, or with `outsidePolicy` in the monitor; and its name on the page
 *   node, value  its field, and what that holds, to get and to set
 *   text(value)  the value in words
 *   merge(was, edited, now)  optional: the user's edit, made again on top of a colleague's
 *   patch(was, edited)       optional: what to send, if not the edited value
 */

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

const inForce = (setting, monitor) => (setting.outsidePolicy ? monitor : monitor.policy)[setting.key];

/** The settings with these values, in the shape of a PATCH. */
function asPatch(settings, valueOf) {
  const patch = { policy: {} };
  for (const setting of settings)
    (setting.outsidePolicy ? patch : patch.policy)[setting.key] = valueOf(setting);
  return patch;
}

/** Gives `node`, and `show(monitor)` for each refresh. `confirm(patch, save)` decides whether to `save()`. */
export function settingsForm(name, settings, verb, confirm = (_patch, save) => save()) {
  if (!mayOperate()) return readOnly(settings);
  const address = path`v1/monitors/${name}`;
  const status = h("span.hint", { role: "status" });
  const shown = new Map(); // setting → the value in force on which its field is based
  const unedited = new Map(); // setting → that value as its field gives it back
  let saved = null;

  const isEdited = (setting) => shown.has(setting) && !same(setting.value, unedited.get(setting));
  const isOvertaken = (setting, monitor) => !same(shown.get(setting), inForce(setting, monitor));

  /** Bases the field on what is in force, and leaves the `edit` in it, if there is one. */
  function take(setting, monitor, edit) {
    shown.set(setting, inForce(setting, monitor));
    setting.value = shown.get(setting);
    unedited.set(setting, setting.value);
    if (edit !== undefined) setting.value = edit;
  }

  function show(monitor) {
    for (const setting of settings.filter((one) => isOvertaken(one, monitor))) {
      const now = inForce(setting, monitor);
      if (!isEdited(setting) || same(setting.value, now)) take(setting, monitor);
      else if (setting.merge) take(setting, monitor, setting.merge(shown.get(setting), setting.value, now));
    }
    tell();
  }

  function tell() {
    const isSaved = saved && !settings.some((setting) => isOvertaken(setting, saved));
    update(status, settings.some(isEdited) ? "Not saved yet." : isSaved && "Saved.");
  }

  async function save() {
    saved = null;
    const monitor = await get(address);
    show(monitor);
    const clashes = settings.filter((setting) => isOvertaken(setting, monitor));
    if (clashes.length) {
      clashes.forEach((setting) => take(setting, monitor));
      const names = clashes.map(({ label }) => `“${label}”`).join(" and ");
      throw new Error(
        `Nothing was saved: ${names} was changed while you edited it, and now shows what is in force.`,
      );
    }
    const edits = new Map(settings.filter(isEdited).map((setting) => [setting, setting.value]));
    const edited = [...edits.keys()];
    const json = {
      ...asPatch(edited, (one) => one.patch?.(shown.get(one), edits.get(one)) ?? edits.get(one)),
      expected: asPatch(edited, (one) => shown.get(one)),
    };
    await confirm(json, async () => {
      saved = await send("PATCH", address, { json });
      for (const [setting, value] of edits)
        take(setting, saved, same(setting.value, value) ? undefined : setting.value);
      show(saved);
    });
  }

  const fields = settings.map(({ node }) => node);
  const node = form(save, h("div.fields", fields), h("div.row", submit(verb), status));
  Object.assign(node, { oninput: tell, onchange: tell });
  return { node, show };
}

function readOnly(settings) {
  const node = h("div");
  const entry = (setting, monitor) => [setting.label, setting.text(inForce(setting, monitor)) || "Not set"];
  const show = (monitor) =>
    update(node, facts(Object.fromEntries(settings.map((one) => entry(one, monitor)))));
  return { node, show };
}
