// An OPC UA server on loopback: node opcua_server.js FOLDER PORT NODES
//
// Objects/Plant holds Reactor/T0 … (NODES doubles with history), Live/T0 … (as many, without), and Odd/ (other types).
// Each line of the input is a list of [node, value, milliseconds or null for now, status]. It is answered with the times.
// FOLDER/archive.jsonl has such lines too: what the server finds in its history when it starts.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const ua = require("node-opcua");

const [folder, port, nodes] = process.argv.slice(2);
const trustList = (name) =>
  new ua.OPCUACertificateManager({ rootFolder: path.join(folder, name), automaticallyAcceptUnknownCertificate: false });

const server = new ua.OPCUAServer({
  host: "127.0.0.1",
  hostname: "127.0.0.1",
  port: Number(port),
  serverCertificateManager: trustList("pki"),
  userCertificateManager: trustList("users"),
  securityModes: ["None", "Sign", "SignAndEncrypt"].map((mode) => ua.MessageSecurityMode[mode]),
  securityPolicies: ["None", "Basic256Sha256", "Aes256_Sha256_RsaPss"].map((policy) => ua.SecurityPolicy[policy]),
  userManager: { isValidUser: (user, password) => user === "engineer" && password === "pässword:of/the@plant" },
  serverCapabilities: {
    maxSessions: 100,
    minSupportedSampleRate: 10,
    operationLimits: { maxNodesPerRead: 500, maxMonitoredItemsPerCall: 500, maxNodesPerHistoryReadData: 20 },
  },
});

async function main() {
  await server.initialize();
  const space = server.engine.addressSpace;
  const namespace = space.registerNamespace("urn:plant");
  const plant = namespace.addFolder(space.rootFolder.objects, "Plant");
  const variables = new Map();
  const add = (parent, name, dataType, more) => {
    const id = `${parent.browseName.name}.${name}`;
    const options = { organizedBy: parent, browseName: name, nodeId: `s=${id}`, dataType, minimumSamplingInterval: 0 };
    variables.set(id, namespace.addVariable({ ...options, ...more }));
    return variables.get(id);
  };

  const [reactor, live, odd] = ["Reactor", "Live", "Odd"].map((name) => namespace.addFolder(plant, name));
  for (let at = 0; at < Number(nodes); at++) {
    space.installHistoricalDataNode(add(reactor, `T${at}`, "Double"), { maxOnlineValues: 100000 });
    add(live, `T${at}`, "Double");
  }
  for (const type of ["Boolean", "Int16", "Float", "String"]) add(odd, type, type);
  add(odd, "Spectrum", "Double", { valueRank: 1 });
  add(odd, 'Flow "A"\\°C', "Double");
  odd.addReference({ referenceType: "Organizes", nodeId: plant }); // a loop, as real servers have

  const write = (line) =>
    JSON.parse(line).map(([id, value, time, status = "Good"]) => {
      const variable = variables.get(id);
      const variant = { dataType: variable.getBasicDataType(), value };
      time ??= Date.now() - 10; // a whole millisecond, and before the server's own finer stamp
      variable.setValueFromSource(variant, ua.StatusCodes[status], new Date(time));
      return [id, value, time, status];
    });
  fs.readFileSync(path.join(folder, "archive.jsonl"), "utf8").split("\n").filter(Boolean).forEach(write);

  await server.start();
  console.log("done []");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    console.log("done", JSON.stringify(write(line)));
  }
  process.exit();
}

main();
