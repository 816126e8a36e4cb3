"""Sending, through Apprise.

Its log and its errors quote URLs and replies, which hold secrets. So none of their text is passed on: a
failure is told in words of our own, from the exception's type or the reply's status.
"""

import copy
import logging
import re
import smtplib
import socket
import ssl
import sys
import threading
from contextlib import suppress
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyFormat
from apprise.plugins.email import NotifyEmail
from pydantic import SecretStr

from eigenwatch.notifications import markup
from eigenwatch.notifications.messages import Message

# Without an image, a chat fetches none from the internet.
_ASSET = AppriseAsset(app_id="Eigenwatch", app_desc="Eigenwatch", image_url_mask="", image_url_logo="")
_SHOW_TEXT_AS_MARKDOWN = ("Discord", "Mattermost")
_STATUS = re.compile(r"error=([1-5]\d\d)\b")
_UNKNOWN = "The target did not take the message. Check its URL."
_CAUSES: dict[type[BaseException], str] = {
    smtplib.SMTPAuthenticationError: "The mail server refused the login. Check the user and the password.",
    smtplib.SMTPRecipientsRefused: "The mail server refused the recipient. Check the address.",
    smtplib.SMTPSenderRefused: "The mail server refused the sender. Check `from`, and if it needs a login.",
    smtplib.SMTPDataError: "The mail server refused the message. Its log has the cause.",
    smtplib.SMTPNotSupportedError: "The mail server offers no TLS or no login. Check the port and `mode`.",
    ssl.SSLCertVerificationError: "The target's certificate is not trusted. Check its name and its issuer.",
    ssl.SSLError: "TLS failed. Check that the target uses it on this port.",
    socket.gaierror: "The target's host name is unknown. Check its spelling, and the DNS.",
    ConnectionRefusedError: "The connection was refused. Check the host and port, and that the target is up.",
    TimeoutError: "The target did not answer in time. Check that it is up, and any firewall in between.",
    OSError: "The connection failed. Check the host and port, and the network in between.",
}


class Recipient:
    def __init__(self, plugin: Any) -> None:
        self.service = str(plugin.service_name)
        self._plugin = plugin

    def send(self, message: Message) -> str | None:
        """The cause of the failure; None if the message was taken."""
        plugin = self._plugin
        declared = plugin.resolve_format(NotifyFormat.TEXT)
        shown = NotifyFormat.MARKDOWN if self.service in _SHOW_TEXT_AS_MARKDOWN else declared
        heading = f"<b>{message.title}</b><br />\r\n"  # the most that Apprise puts before a body
        body = markup.body(message, shown, room=plugin.body_maxlen - len(heading.encode()))
        _heard.cause = None
        try:
            if plugin.notify(body=body, title=message.title, notify_type=message.tone, body_format=declared):
                return None
        except Exception as error:
            return _cause_of(error) or _UNKNOWN
        return _heard.cause or _UNKNOWN


def recipients(url: SecretStr) -> list[Recipient]:
    """Each is served by itself. Otherwise one bad address would hold up the others, and repeat to them."""
    plugin: Any = None
    with suppress(Exception):
        plugin = Apprise.instantiate(url.get_secret_value().strip(), asset=_ASSET)
    if plugin is None:
        raise ValueError("this is no URL that Apprise can use; docs/notifications.md has the forms")
    plugin.retry = 0  # retries are the courier's, and Apprise counts them as recipients
    if isinstance(plugin, NotifyEmail):
        return [Recipient(mail) for mail in _mail_to_each(plugin)]
    if len(plugin) > 1:
        raise ValueError("this URL has several recipients; give each a target of its own")
    return [Recipient(plugin)]


def _mail_to_each(plugin: Any) -> list[Any]:
    if plugin.invalid_targets:
        raise ValueError("a recipient in this URL is not a mail address")
    mails = []
    for address in [*plugin.targets, *((False, address) for address in sorted(plugin.cc | plugin.bcc))]:
        mails.append(mail := copy.copy(plugin))
        mail.targets, mail.cc, mail.bcc = [address], set(), set()
    return mails


def _cause_of(error: BaseException | None) -> str | None:
    chain = []
    while error:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return next((words for kind, words in _CAUSES.items() if any(isinstance(e, kind) for e in chain)), None)


def _overhear(record: logging.LogRecord) -> bool:
    """Note a failure's cause and drop the record. Apprise logs while it handles the exception."""
    if cause := _cause_of(sys.exception()):
        _heard.cause = cause
    elif record.levelno >= logging.WARNING and (status := _STATUS.search(record.getMessage())):
        advice = "It has a fault of its own." if status[1] >= "500" else "Check its URL and its token."
        _heard.cause = f"The target answered with the HTTP status {status[1]}. {advice}"
    return False


_heard = threading.local()
logging.getLogger("apprise").addFilter(_overhear)
logging.getLogger("apprise").setLevel(logging.DEBUG)
logging.getLogger("urllib3").setLevel(logging.CRITICAL)  # its warnings quote URLs too
