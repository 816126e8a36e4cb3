"""The parsing of one body: what the caller knows beforehand, and what comes out."""

from operator import attrgetter

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from eigenwatch.domain.columns import has_all
from eigenwatch.domain.table import Floats, Table
from eigenwatch.tables.dialect import DecimalMark, Dialect
from eigenwatch.tables.limits import Allowance
from eigenwatch.tables.names import fold_all

Labels = NDArray[np.str_]

ENOUGH_ROWS = 10  # to tell by its cells what a column is


class Parsed(Struct, frozen=True):
    """A table, and what else its file had to say."""

    table: Table
    dialect: Dialect  # the one given, plus what this file settled
    units: dict[str, str] = {}  # by tag
    status_counts: dict[str, dict[str, int]] = {}  # by tag, then by text
    ignored: dict[str, str] = {}  # why a column is no tag
    warnings: list[str] = []
    labels: Labels | None = None  # one per row
    unreadable: dict[str, str] = {}  # why, by tag; only a site's table is read on without such a column
    overwritten: int = 0  # readings that gave way to another of the same tag and time


_findings = attrgetter(*Parsed.__struct_fields__[1:])  # which `Parsing` keeps under the same names


class Parsing(Struct):
    """The arguments of `read_table`, and the notes that the readers take on the way."""

    allowance: Allowance
    dialect: Dialect
    known_tags: tuple[str, ...] = ()
    label: str | None = None
    after: int | None = None
    blank_is_absent: bool = False
    encoding: str | None = None

    delimiter: str = ""  # of this file, if it is CSV
    decimal: DecimalMark | None = None  # of this file, once it is known
    folded_tags: frozenset[str] = frozenset()
    days_from_1904: bool = False  # as a workbook may count them
    units: dict[str, str] = {}
    status_counts: dict[str, dict[str, int]] = {}
    ignored: dict[str, str] = {}
    warnings: list[str] = []
    labels: Labels | None = None
    unreadable: dict[str, str] = {}
    overwritten: int = 0

    def settle(self, **findings: object) -> None:
        """Remember what this file showed about its dialect."""
        if any(getattr(self.dialect, name) != value for name, value in findings.items()):
            self.dialect = self.dialect.model_copy(update=findings)

    def remember(self, field: str, *findings: object) -> None:
        """Add to one of the dialect's lists."""
        if findings:
            self.settle(**{field: tuple(dict.fromkeys([*getattr(self.dialect, field), *findings]))})

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def knows(self, name: str) -> bool:
        """Whether this is one of the monitor's tags, and so a tag whatever its name suggests."""
        self.folded_tags = self.folded_tags or fold_all(self.known_tags)  # the cache hashes every tag
        return name.casefold() in self.folded_tags

    @property
    def is_feed(self) -> bool:
        """A training file has known tags too if options name some, but nothing has been settled for it."""
        return bool(self.known_tags) and self.dialect.on_off_tags is not None

    def finish(self, table: Table) -> Parsed:
        self.allowance.check_samples(len(table), max(len(table.tags), len(self.known_tags)))
        self.remember("spare_columns", *self.ignored)
        if len(table) > 1 and not has_all(self.known_tags, table.tags):
            self.settle(on_off_tags=_on_off_tags(table))
        return Parsed(table, *_findings(self))


def _on_off_tags(table: Table) -> tuple[str, ...]:
    # The first row rules out most tags, which spares a pass over the whole matrix.
    first = table.values[0]
    candidates = np.flatnonzero((first == 0) | (first == 1) | np.isnan(first))
    return tuple(table.tags[at] for at in candidates if is_on_off(table.values[:, at]))


def is_on_off(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())
