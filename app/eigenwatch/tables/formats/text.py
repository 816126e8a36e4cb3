"""Bytes to text."""

from bs4.dammit import UnicodeDammit

from eigenwatch.domain.errors import InvalidError


def decode(body: bytes, encoding: str | None = None) -> str:
    """Unicode, without its byte-order mark; or else the `encoding` that is named, or Windows-1252."""
    text = UnicodeDammit(body, user_encodings=["utf-8", "windows-1252", "latin-1"])
    if encoding is None or (text.original_encoding or "").startswith("utf"):
        return text.unicode_markup or ""
    try:
        return body.decode(encoding)
    except UnicodeError:
        raise InvalidError(f"The text is neither Unicode nor {encoding}. Name its `encoding`.") from None
