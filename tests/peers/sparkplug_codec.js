// A line in, a line out: a payload as JSON becomes hexadecimal bytes, and hexadecimal bytes become JSON.
const codec = require("sparkplug-payload").get("spBv1.0");

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const given = JSON.parse(line);
  const answer = typeof given === "string"
    ? codec.decodePayload(Buffer.from(given, "hex"))
    : Buffer.from(codec.encodePayload(given)).toString("hex");
  console.log(JSON.stringify(answer));
});
