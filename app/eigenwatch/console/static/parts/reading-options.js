// What a file cannot always say about itself. Every form that takes a file has these fields.

import { h } from "../lib/dom.js";
import { field, input, numberInput, select } from "./forms.js";

const DETECT = ["", "Detect"];

/** Folded away unless `open`. The fields are named as the API's options, so a form's values are a query. */
export function readingOptions({ open = false, onchange = null } = {}) {
  const column = (name) => input(name, { placeholder: "Detect" });
  const zones = h(
    "datalist",
    { id: "zones" },
    ["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => h("option", { value })),
  );
  const fields = h(
    "div.fields",
    field(
      "Time zone of the file",
      input("timezone", { list: zones.id }),
      "For times that name none. Empty: the monitor's, or else UTC.",
    ),
    field(
      "Dates",
      select("date_order", [DETECT, ["dmy", "Day first"], ["mdy", "Month first"], ["ymd", "Year first"]]),
    ),
    field("Decimal mark", select("decimal", [DETECT, ["point", "Point"], ["comma", "Comma"]])),
    field("Time column", column("time_column")),
    field("Column of tag names", column("tag_column")),
    field("Column of values", column("value_column")),
    field("Encoding", input("encoding", { placeholder: "Such as gbk" })),
    field("Code for good quality", numberInput("good_quality", { step: 1, placeholder: "Such as 192" })),
  );
  return h("details", { open, onchange }, h("summary", "How to read the file"), fields, zones);
}
