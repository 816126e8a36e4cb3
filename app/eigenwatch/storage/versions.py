"""A monitor's trained models and classifiers: numbered from 1, and never changed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from eigenwatch.domain import clock
from eigenwatch.storage import schema
from eigenwatch.storage.database import Connection


class Trained(NamedTuple):
    file: bytes
    card: dict[str, Any]
    headline: dict[str, Any]


class Version(NamedTuple):
    version: int
    created_at: int
    card: dict[str, Any]


@dataclass(frozen=True)
class Versions:
    noun: str
    table: sa.Table

    def add(self, db: Connection, monitor_id: int, trained: Trained) -> Version:
        """Store the next version. The caller holds the monitor's lock."""
        newest = db.scalar(self._of(monitor_id, sa.func.max(self.table.c.version)))
        added = Version((newest or 0) + 1, clock.now(), trained.card)
        db.execute(self.table.insert(), {"monitor_id": monitor_id, **trained._asdict(), **added._asdict()})
        return added

    def delete(self, db: Connection, monitor_id: int, version: int) -> None:
        """Never the newest, or its number would be given again."""
        columns = self.table.c
        db.execute(self.table.delete().where(columns.monitor_id == monitor_id, columns.version == version))

    def page(self, db: Connection, monitor_id: int, after: int, limit: int) -> list[Version]:
        columns = self.table.c
        query = self._of(monitor_id, columns.version, columns.created_at, columns.card)
        rows = db.execute(query.where(columns.version > after).order_by(columns.version).limit(limit))
        return [Version(*row) for row in rows]

    def headlines(self, db: Connection, monitor_id: int) -> list[tuple[int, dict[str, Any]]]:
        rows = db.execute(self._of(monitor_id, self.table.c.version, self.table.c.headline))
        return [(version, headline) for version, headline in rows]

    def file(self, db: Connection, monitor_id: int, version: int) -> bytes | None:
        found: bytes | None = db.scalar(
            self._of(monitor_id, self.table.c.file).where(self.table.c.version == version)
        )
        return found

    def trained(self, db: Connection, monitor_id: int, version: int) -> Trained:
        """A version that exists, as it can be added to another monitor."""
        query = self._of(monitor_id, *(self.table.c[name] for name in Trained._fields))
        return Trained(*db.execute(query.where(self.table.c.version == version)).one())

    def _of(self, monitor_id: int, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(*columns).where(self.table.c.monitor_id == monitor_id)


models = Versions("model", schema.models)
classifiers = Versions("classifier", schema.classifiers)
