"""Rows that are in memory already, as a source for training."""

from dataclasses import dataclass

from eigenwatch.domain.table import Table
from eigenwatch.tables import Dialect, Parsed


@dataclass(frozen=True)
class Loaded:
    table: Table
    units: dict[str, str]

    def read(self, dialect: Dialect, **_: object) -> Parsed:
        return Parsed(self.table, dialect, self.units)
