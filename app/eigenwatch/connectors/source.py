"""A source that the service pulls from: one `[sources.NAME]` table of the configuration."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, ClassVar, NamedTuple
from urllib.parse import quote, unquote

from pydantic import BaseModel, ConfigDict, Field, SecretStr

from eigenwatch.connectors.link import Link
from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.errors import EigenwatchError
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Piece

LONGEST_CAUSE = 500  # characters
_PASSWORD_IN_URL = re.compile(r"(?i)(?<=://)[^:/]*:(.+)@|(?:password|pwd|secret|token)=([^&;]+)")

Seconds = Annotated[float, Field(ge=0, le=1e8, strict=True)]


def microseconds(seconds: float) -> int:
    return round(seconds * clock.SECOND)


class Kind(NamedTuple):
    source: str  # the class, as module:name; imported only if the file asks for it
    libraries: tuple[str, ...] = ()  # the modules that it needs,
    extra: str | None = None  # and the extra that installs those


KINDS = {
    "opcua": Kind("eigenwatch.connectors.opcua.source:OpcUaSource", ("asyncua",), "opcua"),
    "sparkplug": Kind(
        "eigenwatch.connectors.sparkplug.source:SparkplugSource", ("paho", "google"), "sparkplug"
    ),
    "sql": Kind("eigenwatch.connectors.sql.source:SqlSource"),  # its URL tells which driver it needs
}


class Source(BaseModel, ABC):
    """Its fields are the table's keys; a secret is a `SecretStr`. It keeps nothing between two calls."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    has_history: ClassVar[bool] = False
    subscribes: ClassVar[bool] = False  # then its monitors are unwatched as soon as its connection is lost
    type: str

    @abstractmethod
    def pull(self, link: Link) -> None:
        """Connect, and deliver until `link.over` is set. If it raises, it is called again after a pause."""

    def history(self, tags: Names | None, span: Span) -> Iterator[Piece]:
        """Where it `has_history`: what it has recorded of these site tags, or of all, oldest piece first.

        A piece may have other tags too. This runs in a training process, on a connection of its own.
        """
        raise NotImplementedError

    def cause_of(self, error: Exception) -> str:
        """One line without secrets, for the log and the API."""
        text = str(error) if isinstance(error, EigenwatchError) else f"{type(error).__name__}: {error}"
        for secret in sorted(self._secrets(), key=len, reverse=True):
            text = text.replace(secret, "…")
        return " ".join(text.replace("\0", "").split()).removesuffix(":")[:LONGEST_CAUSE]

    def _secrets(self) -> set[str]:
        whole = {value.get_secret_value() for _, value in self if isinstance(value, SecretStr)}
        parts = {unquote("".join(found)) for text in whole for found in _PASSWORD_IN_URL.findall(text)}
        return {form for secret in whole | parts for form in (secret, quote(secret, safe="")) if form}


def declared(table: Any) -> Source:
    """The source that a table of the configuration declares."""
    name = table.get("type") if isinstance(table, dict) else None
    if not isinstance(name, str) or name not in KINDS:
        raise ValueError(f"write a table whose `type` is one of {', '.join(KINDS)}")
    kind = KINDS[name]
    if not all(map(find_spec, kind.libraries)):
        raise ValueError(f"its library is missing. Install Eigenwatch with its `{kind.extra}` extra")
    module, _, class_name = kind.source.partition(":")
    source: Source = getattr(import_module(module), class_name).model_validate(table)
    return source
