// Adds an exported model to a monitor, or makes a new monitor of it.

import { path, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { toMonitor } from "../lib/links.js";
import { NAME_RULE } from "../lib/names.js";
import { ask, button, field, input } from "./forms.js";

/** `name` is the monitor that is offered, if any. */
export const importButton = (name) => button("Import a model", () => askForModel(name));

function askForModel(name) {
  const fields = [
    field(
      "Model file",
      input("file", { type: "file", required: true }),
      "One that Export gave, on any service.",
    ),
    field(
      "Monitor",
      input("name", { value: name, required: true, ...NAME_RULE }),
      "It gets the model as a version that is not yet live. A new name makes a new monitor.",
    ),
  ];
  ask("Import a model", "Import", h("div.stack", fields), async (values) => {
    const card = await send("POST", path`v1/monitors/${values.name}/models/import`, {
      file: values.file,
    });
    location.hash = toMonitor(card.monitor, "models", { version: card.version });
  });
}
