"""Where training and backtests get their rows, when not from an upload: a monitor's stored samples."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from eigenwatch.domain.errors import InvalidError
from eigenwatch.domain.rows import overlay
from eigenwatch.domain.scored import IN_ALARM
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Flags, Table, Times
from eigenwatch.monitoring.history import retrieval
from eigenwatch.storage import chunks
from eigenwatch.storage.database import Database
from eigenwatch.tables import Dialect, Parsed
from eigenwatch.tables.limits import check_shape


@dataclass(frozen=True)
class Stored:
    """Reads like an `Upload`, on a connection of its own, and so also in another process."""

    database_url: str = field(repr=False)
    monitor_id: int
    span: Span
    units: dict[str, str]

    def read(
        self,
        dialect: Dialect,
        *,
        known_tags: tuple[str, ...] = (),
        counted: Callable[[Times], Flags] | None = None,
        **_: object,
    ) -> Parsed:
        """`counted` picks the times that a warning is about."""
        with closing(Database(self.database_url)) as database, database.read() as db:
            count = int(chunks.extents(db, self.monitor_id, *self.span).rows.sum())
            check_shape(count, len(known_tags))
            found, _resume = retrieval.page(db, self.monitor_id, self.span, count + 1, "values")
        if not len(found):
            raise InvalidError("The monitor has no stored samples in that time. Check `from` and `to`.")
        found = found.of_run(None)
        rows = overlay(found, found.tags)  # a late row completes or corrects the live one of its time
        warnings = []
        if in_alarm := np.count_nonzero(found.has(IN_ALARM) & (counted(found.times) if counted else True)):
            warnings.append(
                f"{in_alarm} of the stored rows in this time were in alarm. In training, use `omit` for "
                "those of real faults, or they will be learnt as normal."
            )
        return Parsed(Table(rows.tags, rows.values, rows.times), dialect, self.units, warnings=warnings)
