// A monitor's alarm policy, upkeep, labels and place in the site feed, and taking it out of service.

import { get, path } from "../lib/api.js";
import { h, update } from "../lib/dom.js";
import { count, dateTime, number } from "../lib/format.js";
import { mayOperate } from "../lib/session.js";
import { ask } from "../parts/forms.js";
import { hint, panel } from "../parts/layout.js";
import { monitorFrame } from "../parts/monitor-frame.js";
import { serviceActions } from "../parts/service-actions.js";
import {
  choiceSetting,
  labelsSetting,
  numberSetting,
  siteTagsSetting,
  tagsSetting,
  textSetting,
} from "../parts/setting-fields.js";
import { settingsForm } from "../parts/settings-form.js";

const SAMPLES = { required: true, min: 1, step: 1 };
const NO_OR_YES = [
  [false, "No"],
  [true, "Yes"],
];
const PRIORITIES = [
  ["high", "1 High"],
  ["medium", "2 Medium"],
  ["low", "3 Low"],
];

const alarmSettings = () => [
  numberSetting("on_delay", "On-delay (samples)", "In a row over a limit, to raise an alarm.", SAMPLES),
  numberSetting("off_delay", "Off-delay (samples)", "In a row under every limit, to clear it.", SAMPLES),
  numberSetting(
    "deadband",
    "Deadband (share of the limit)",
    "How far below the limits counts as under: 0 to 1.",
    {
      required: true,
    },
  ),
  choiceSetting("priority", "Priority", "Of its process alarms.", PRIORITIES),
  numberSetting(
    "feed_timeout",
    "Feed timeout (s)",
    "Silence that raises a feed alarm. Empty: from the feed.",
  ),
  numberSetting("max_wait", "Wait for missing tags (s)", "How long a partial row waits, at least.", {
    required: true,
  }),
  textSetting("run_condition", "The unit runs while", "Such as FI-101 > 5. Otherwise alarms are held back."),
  numberSetting("settling_time", "Settling time (s)", "After a start-up. Empty: ten samples."),
  numberSetting("retention_days", "Keep samples for (days)", "Older ones are deleted. Empty: keep all."),
];

const upkeepSettings = () => [
  numberSetting("retrain_every_days", "Train a candidate every (days)", "Empty: never."),
  choiceSetting(
    "retrain_when_stale",
    "Train one when the model is stale",
    "Once for each version.",
    NO_OR_YES,
  ),
  numberSetting(
    "retrain_history_days",
    "Learn from the last (days)",
    "Counted back from the newest sample.",
    {
      required: true,
    },
  ),
  choiceSetting(
    "auto_promote",
    "Promote it without asking",
    "Only if it is no worse, and no process or drift alarm is active.",
    NO_OR_YES,
  ),
];

export function settingsPage(_query, name) {
  const tags = tagsSetting(
    "tags_out_of_service",
    "Tags out of service",
    "They are estimated from the others.",
  );
  const forms = [
    settingsForm(name, [...alarmSettings(), tags], "Save policy", (patch, save) =>
      askIfDeleting(name, patch, save),
    ),
    settingsForm(name, upkeepSettings(), "Save upkeep"),
    settingsForm(name, [labelsSetting(), siteTagsSetting()], "Save labels and names"),
  ];
  const [policy, upkeep, site] = forms.map(({ node }) => node);
  const service = h("div.stack");
  // Until the first answer the fields are empty, which is not what is in force.
  const content = h(
    "div.stack.settings",
    { hidden: true },
    panel("Alarm policy", policy),
    panel(
      "Upkeep",
      hint("A candidate is a new version, learnt from the stored samples outside alarms."),
      upkeep,
    ),
    panel("Labels and site feed", site),
    mayOperate() && panel("Service", service),
  );
  let version = null;

  return monitorFrame(name, "settings", content, async (monitor) => {
    if (version !== monitor.active_version) {
      const card = await get(path`v1/monitors/${name}/models/${monitor.active_version}`);
      tags.offer([...new Set([...card.tags, ...Object.keys(card.tag_reports)])]);
      version = card.version;
    }
    for (const { show } of forms) show(monitor);
    update(service, serviceActions(monitor));
    content.hidden = false;
  });
}

async function askIfDeleting(name, { policy, expected }, save) {
  const days = policy.retention_days;
  if (!days || days >= (expected.policy.retention_days ?? Infinity)) return save();
  const { stored, older, oldest_kept: limit } = await get(path`v1/monitors/${name}/retention`, { days });
  const loss = older
    ? `This deletes ${number(older)} of ${count(stored, "stored sample")}: all from before ${dateTime(limit)}.`
    : "No stored sample is that old yet.";
  const rule = `From now on, samples and their scores are deleted once they are ${count(days, "day")} old.`;
  ask(
    `Keep samples for only ${count(days, "day")}?`,
    older ? `Delete ${count(older, "sample")} and save` : "Save",
    [h("p", h("strong", loss)), h("p", `${rule} That cannot be undone. Alarms and events stay.`)],
    save,
  );
}
