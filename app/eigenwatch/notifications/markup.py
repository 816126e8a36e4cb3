"""A message's body in a target's markup. Tag names and comments come from outside, so all text stays text."""

import html
import re
from bisect import bisect

from apprise import NotifyFormat
from apprise.conversion import convert_between

from eigenwatch.notifications.messages import Message

# Chats act on these even in plain text: @here, <!channel>, <at>Ann</at>, <users/all>, [words](address).
_TRIGGER = re.compile(r"(?<![^\W_])@(?=[\w&])|<(?=[!@#]|at\b|users/|\w+://)|](?=\()", re.IGNORECASE)
_ZERO_WIDTH_SPACE = "\u200b"
_BREAKS = {NotifyFormat.TEXT: "\n", NotifyFormat.MARKDOWN: "\n\n", NotifyFormat.HTML: "<br/>\n"}


def body(message: Message, markup: NotifyFormat, room: int) -> str:
    """As much as fits into `room` bytes, and always the link."""
    link, gap = _link(message.link, markup), _BREAKS[markup]
    text = "\n".join(map(_defused, message.lines))

    def up_to(length: int) -> str:
        lines = (text if length >= len(text) else f"{text[:length]}…").split("\n")
        return gap.join([*(_escaped(line, markup) for line in lines), link])

    too_long = bisect(range(len(text) + 1), room, key=lambda length: len(up_to(length).encode()))
    return up_to(max(too_long - 1, 0))


def _defused(line: str) -> str:
    line = "".join(character if character.isprintable() else " " for character in line)
    return _TRIGGER.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", line)


def _escaped(line: str, markup: NotifyFormat) -> str:
    if markup == NotifyFormat.HTML:
        return html.escape(line)
    return str(convert_between(NotifyFormat.TEXT, markup, line))  # type: ignore[no-untyped-call]


def _link(url: str, markup: NotifyFormat) -> str:
    return {
        NotifyFormat.TEXT: url,
        NotifyFormat.MARKDOWN: f"[Open the console]({url})",
        NotifyFormat.HTML: f'<a href="{html.escape(url)}">Open the console</a>',
    }[markup]
