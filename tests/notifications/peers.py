"""A real mail server and a webhook's listener, on loopback."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.harness import free_port

PASSWORD = "s3cret@/#?%41 word"  # with everything that a URL would misread


class MailServer:
    """Wants a login, and knows no `nobody`."""

    def __init__(self):
        self.port, self._mails = free_port(), []

    def __enter__(self):
        self._controller = Controller(
            self,
            hostname="127.0.0.1",
            port=self.port,
            server_hostname="localhost",
            ready_timeout=30,
            auth_require_tls=False,
            authenticator=lambda *call: AuthResult(
                success=call[-1].password == PASSWORD.encode(), handled=False
            ),
        )
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def url(self, to, password="${MAIL_PASSWORD}"):
        return f"mailto://plant:{password}@127.0.0.1:{self.port}?from=plant@example.com&to={to}"

    def mails(self, about):
        return [mail for mail in self._mails if about in mail["Subject"]]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@") or not session.authenticated:
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self._mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"


class Listener(ThreadingHTTPServer):
    """Keeps what is posted, by path. A path in `down` is refused, and one in `held` waits for its event."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port, self.taken, self.asked, self.down, self.held = self.server_port, [], [], set(), {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def url(self, path):
        return f"json://127.0.0.1:{self.port}/{path}/${{HOOK_TOKEN}}"

    def posts(self, path):
        return [post for to, post in self.taken if to == path]

    def titles(self, path):
        return [post["title"] for post in self.posts(path)]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        path = self.path.split("/")[1]
        post = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_down = path in self.server.down
        self.server.asked.append(path)
        if path in self.server.held:
            self.server.held[path].wait()
        if not is_down:
            self.server.taken.append((path, post))
        self.send_response(503 if is_down else 200)
        self.end_headers()
        self.wfile.write(self.path.encode())  # as error pages do, secret and all

    def log_message(self, *_):
        pass
