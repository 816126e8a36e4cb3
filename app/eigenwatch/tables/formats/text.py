"""Bytes to text."""

from bs4.dammit import UnicodeDammit


def decode(body: bytes) -> str:
    """The text of a body in UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    return UnicodeDammit(body, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
