"""Users' text stays text, in what Apprise's own plugins put on the wire."""

import json

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from pydantic import SecretStr

from eigenwatch.notifications.messages import Message
from eigenwatch.notifications.sending import recipients
from tests.notifications.peers import PASSWORD, Listener, MailServer

TEXT = "<b>FI_1_</b> **[pay](http://example.com)** <!channel> @here <at>Ann</at> &amp;\r\nBcc: x@example.com"
LINK = "http://127.0.0.1:8000/#/alarms/7"
MESSAGE = Message("kiln: process alarm 7 raised", [TEXT], LINK)


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


@pytest.fixture(scope="module")
def hook():
    with Listener() as running:
        yield running


def posted(hook, url, message=MESSAGE, **addresses):
    """`addresses` turn a plugin's fixed host into the listener."""
    (recipient,) = recipients(SecretStr(url.format(port=hook.port)))
    vars(recipient._plugin).update(addresses)
    hook.taken.clear()
    recipient.send(message)
    return hook.taken[0][1]


def assert_only_text_and_the_link(page):
    soup = BeautifulSoup(page, "html.parser")
    assert {tag.name for tag in soup.find_all()} <= {"a", "br", "p"}
    assert [link["href"] for link in soup.find_all("a")] == [LINK]
    assert TEXT.replace("\r\n", "  ") in soup.text.replace("\u200b", "")


def test_in_a_mail_as_html():
    with MailServer() as mail:
        password = "".join(f"%{byte:02x}" for byte in PASSWORD.encode())
        (recipient,) = recipients(SecretStr(mail.url("ann@example.com", password) + "&format=html"))
        assert recipient.send(MESSAGE) is None
    (letter,) = mail.mails("kiln")

    assert letter["Bcc"] is None
    assert_only_text_and_the_link(letter.get_body("html").get_content())


@pytest.mark.parametrize(
    ("url", "field"),
    [("json://127.0.0.1:{port}/x?format=markdown", "message"), ("mmost://127.0.0.1:{port}/token", "text")],
)
def test_in_markdown(hook, url, field):
    text = posted(hook, url)[field]

    assert "@here" not in text
    assert_only_text_and_the_link(MarkdownIt().render(text))


def test_in_slack(hook):
    post = json.dumps(posted(hook, "slack://T1/B2/token", webhook_url=f"http://127.0.0.1:{hook.port}"))

    assert "<" not in post
    assert "@here" not in post
    assert LINK in post


def test_a_message_too_long_for_its_target_is_cut_short_and_keeps_its_link(hook):
    message = Message("Digest", [f"line {number} " + "°" * 40 for number in range(200)], LINK)
    text = posted(hook, "mmost://127.0.0.1:{port}/token", message)["text"]

    assert 3500 < len(text.encode()) <= 4000  # Mattermost's limit
    assert "line 0 " in text
    assert LINK in text
