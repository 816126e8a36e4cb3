"""The statements of every commit. SQLAlchemy's work on their parameters costs more than running them."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.sql.compiler import SQLCompiler

Parameters = Mapping[str, int | str | bytes | None]  # what both drivers take as it is


class Compiled:
    """Compiled once for each kind of database."""

    def __init__(self, statement: sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update) -> None:
        self._statement = statement
        self._compiled: dict[str, tuple[str, list[str] | None]] = {}

    def execute(self, db: sa.Connection, rows: Sequence[Parameters]) -> sa.CursorResult[*tuple[Any, ...]]:
        if db.dialect.name not in self._compiled:
            compiled = self._statement.compile(dialect=db.dialect)
            assert isinstance(compiled, SQLCompiler)
            self._compiled[db.dialect.name] = compiled.string, compiled.positiontup
        text, order = self._compiled[db.dialect.name]
        return db.exec_driver_sql(
            text, [tuple([row[name] for name in order]) for row in rows] if order else rows
        )


def placeholders(*names: str) -> dict[str, sa.BindParameter[Any]]:
    return {name: sa.bindparam(name) for name in names}
