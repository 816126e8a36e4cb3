"""How the declared sources stand. It is all in the database, so every worker tells the same."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, NamedTuple, Protocol

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Piece
from eigenwatch.monitoring.sources.checkpoint import Checkpoint
from eigenwatch.storage import deliveries, leases
from eigenwatch.storage.database import Connection, Database

OWN_SOURCES = ("body", "history")  # what else the option `source` can say


class Declared(Protocol):
    """What the use cases know of a `connectors.source.Source`."""

    has_history: ClassVar[bool]

    @property
    def type(self) -> str: ...

    def history(self, tags: Names | None, span: Span) -> Iterator[Piece]: ...

    def cause_of(self, error: Exception) -> str: ...


class SourceState(NamedTuple):
    name: str
    type: str
    has_history: bool
    connected: bool
    last_delivery_at: int | None
    checkpoint: int | None
    error: str | None

    @property
    def lag_seconds(self) -> float | None:
        return None if self.checkpoint is None else max(0, clock.now() - self.checkpoint) / clock.SECOND


def lease_of(name: str) -> str:
    return f"source {name}"


def source_states(database: Database, sources: Mapping[str, Declared]) -> list[SourceState]:
    with database.read() as db:
        return [_state(db, name, source) for name, source in sources.items()]


def _state(db: Connection, name: str, source: Declared) -> SourceState:
    lease, checkpoint = leases.find(db, lease_of(name)), Checkpoint.read(deliveries.position(db, name))
    return SourceState(
        name,
        source.type,
        source.has_history,
        connected=lease is not None and lease.connected and not lease.expired,
        last_delivery_at=checkpoint.delivered_at,
        checkpoint=checkpoint.until,
        error=lease.failure if lease else None,
    )
