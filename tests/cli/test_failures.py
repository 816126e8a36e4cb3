import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.harness import free_port, timeline


@pytest.fixture
def gateway():
    """A proxy whose service is down. It notes the Authorization header of each request."""

    class BadGateway(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.authorizations.append(self.headers["Authorization"])
            self.send_error(502)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), BadGateway) as gateway:
        gateway.authorizations, gateway.url = [], f"http://127.0.0.1:{gateway.server_port}"
        threading.Thread(target=gateway.serve_forever, args=[0.01]).start()
        yield gateway
        gateway.shutdown()


def test_a_refusal_is_shown_in_the_words_of_the_service(eigenwatch, server, csv_file):
    unknown, file = server.unit(), csv_file(timeline("..."))

    error = eigenwatch("score", unknown.name, file).error

    assert error == f"Error: {unknown.post('samples', file.read_bytes()).json()['detail']}"


@pytest.mark.parametrize(
    ("file", "reason"),
    [
        ("absent.csv", "absent.csv: No such file"),
        ("absent\x1b[2J.csv", r"absent\x1b[2J.csv: No such file"),
        (".", "is not a file"),
        ("report.pdf", "must end in one of .csv"),
        ("empty.csv", "empty"),
    ],
)
def test_a_file_that_cannot_be_used_is_explained(file, reason, eigenwatch, tmp_path):
    (tmp_path / "report.pdf").touch()
    (tmp_path / "empty.csv").touch()

    assert reason in eigenwatch("train", "reactor", file).error


@pytest.mark.parametrize("name", ["", "..", "a/../b", "a?activate=true", "a#b"])
def test_the_name_of_a_monitor_cannot_change_the_request(name, eigenwatch, csv_file):
    assert "name" in eigenwatch("train", name, csv_file(timeline("..."))).error


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://127.0.0.1", "http://", "http://127.0.0.1:port"])
def test_a_malformed_address_is_explained(url, eigenwatch):
    assert "must be a URL" in eigenwatch("alarms", "--url", url).error


def test_an_option_in_another_encoding_is_explained(eigenwatch):
    assert "not valid text" in eigenwatch("alarms", "--monitor", "K\udcfchler").error


def test_an_absent_service_is_named_without_its_password(eigenwatch):
    address = f"127.0.0.1:{free_port()}"

    error = eigenwatch("alarms", "--url", f"http://me:secret@{address}").error

    assert f"Cannot reach a service at http://{address}" in error
    assert "secret" not in error


def test_a_reply_from_something_else_is_explained(eigenwatch, gateway):
    assert "502 Bad Gateway, but not as Eigenwatch does" in eigenwatch("alarms", "--url", gateway.url).error


def test_a_token_goes_as_a_bearer_token(eigenwatch, gateway, monkeypatch):
    eigenwatch("alarms", "--url", gateway.url)
    monkeypatch.setenv("EIGENWATCH_TOKEN", "from-variable\n")
    eigenwatch("alarms", "--url", gateway.url)
    eigenwatch("alarms", "--url", gateway.url, "--token", "from-option")

    assert gateway.authorizations == [None, "Bearer from-variable", "Bearer from-option"]


def test_a_malformed_token_is_refused_without_being_shown(eigenwatch):
    assert (
        eigenwatch("alarms", "--token", "secret\nline").error
        == "Error: The token must be one line of ASCII text."
    )


def test_a_company_proxy_is_not_asked_for_a_service_on_this_machine(eigenwatch, gateway, monkeypatch):
    monkeypatch.setenv("http_proxy", gateway.url)
    monkeypatch.setenv("no_proxy", "")

    assert "items" in eigenwatch("alarms", "--json").json
