"""node-opcua as a plant's server; `opcua_server.js` has its nodes."""

import json
import subprocess
import time

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from eigenwatch.connectors.opcua import certificates
from tests.harness import free_port
from tests.peers import node

USERNAME, PASSWORD = "engineer", "pässword:of/the@plant"


class OpcUaServer:
    """Trusts only the certificate in `access`. Its history outlasts a kill, and can grow while it is down."""

    def __init__(self, folder, nodes):
        self.folder, port = folder, free_port()
        self.url = f"opc.tcp://127.0.0.1:{port}"
        self.command = [*node("opcua_server.js"), folder, str(port), str(nodes)]
        self.archive = folder / "archive.jsonl"
        self.archive.touch()
        client = certificates.create(folder / "client.der", folder / "client.key")
        (trusted := folder / "pki/trusted/certs").mkdir(parents=True)
        (trusted / "client.pem").write_bytes(client.public_bytes(serialization.Encoding.PEM))

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._reply()
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    @property
    def certificate(self):
        return self.folder / "pki/own/certs/certificate.pem"

    @property
    def access(self):
        """The keys of a source that logs in over an encrypted channel."""
        fingerprint = x509.load_pem_x509_certificate(self.certificate.read_bytes()).fingerprint(
            hashes.SHA256()
        )
        return {
            "url": self.url,
            "certificate": str(self.folder / "client.der"),
            "private_key": str(self.folder / "client.key"),
            "server_fingerprint": fingerprint.hex(),
            "username": USERNAME,
            "password": PASSWORD,
        }

    def write(self, readings):
        """Each is (node, value, milliseconds since 1970), and then perhaps the name of a status.

        Without a time it is stamped now. Returns the readings as they were recorded.
        """
        if self.process.poll() is None:
            print(json.dumps(readings), file=self.process.stdin, flush=True)
            readings = self._reply()
        else:
            readings = [
                (name, value, at or time.time_ns() // 10**6, *rest) for name, value, at, *rest in readings
            ]
        with self.archive.open("a") as archive:
            print(json.dumps(readings), file=archive)
        return readings

    def _reply(self):
        return json.loads(next(line for line in self.process.stdout if line.startswith("done "))[5:])
