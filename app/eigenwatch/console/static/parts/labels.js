// Monitors' names and labels, as lists to choose from.

/** Compares as people do: Unit 2 comes before Unit 10. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** As the API's filters take them: ["area:north", …]. */
export const labelsOf = (monitor) => Object.entries(monitor.labels).map((pair) => pair.join(":"));

/** The entries of a select. What is `chosen` stays among them, even if no monitor has it any more. */
export const entriesOf = (none, values, chosen) => [
  ["", none],
  ...[...new Set([chosen, ...values])]
    .filter(Boolean)
    .sort(naturally)
    .map((value) => [value, value]),
];
