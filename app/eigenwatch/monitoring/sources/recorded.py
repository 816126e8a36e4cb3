"""Where training gets its rows from a source that has history, by the same rules as the live feed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenwatch.domain import clock
from eigenwatch.domain.columns import Names, listed, select_columns, union
from eigenwatch.domain.errors import InvalidError, UnavailableError
from eigenwatch.domain.rows import Rows, stack
from eigenwatch.domain.site import TAG, SiteTags, site_names
from eigenwatch.domain.span import Span
from eigenwatch.domain.table import Table
from eigenwatch.monitoring.sources.changes import Changes, Hold, Piece, Standing, Unit
from eigenwatch.monitoring.sources.states import Declared
from eigenwatch.monitoring.watch.grid import round_step
from eigenwatch.tables import Dialect, Parsed
from eigenwatch.tables.limits import check_cells, check_shape


@dataclass(frozen=True)
class Recorded:
    """Reads like an `Upload`, on a connection of its own, and so also in another process."""

    source: Declared
    span: Span
    site_tags: SiteTags
    tags: Names  # the monitor's own names; without any, all that fit the pattern
    period: int | None  # µs between rows of held values; by default, between the usual tag's readings

    def read(self, dialect: Dialect, **_: object) -> Parsed:
        pieces = list(self._pieces())
        changes = [piece for piece in pieces if isinstance(piece, Changes)]
        tables = list(self._held(changes)) + [p.table for p in pieces if not isinstance(p, Changes)]
        parts = [
            Rows(t.times, t.tags, t.values, t.delivered) for t in tables if t.times is not None and len(t)
        ]
        names = self._names(union([part.tags for part in parts]))
        if not names:
            wanted = listed(self._wanted or ()) or self.site_tags
            raise InvalidError(
                f"The source has no readings of {wanted} in that time. Check `from`, `to` and `site_tags`."
            )
        rows, columns = stack(parts), tuple(names.values())
        values = select_columns(rows.values, rows.tags, columns)
        delivered = None if rows.delivered is None else select_columns(rows.delivered, rows.tags, columns)
        lacking = [tag for tag in self.tags if tag not in names]
        warnings = [f"The source has no readings of {listed(lacking)} in that time."] if lacking else []
        return Parsed(Table(tuple(names), values, rows.times, delivered), dialect, warnings=warnings)

    @property
    def _wanted(self) -> Names | None:
        return tuple(site_names(self.site_tags, self.tags).values()) if self.tags else None

    def _names(self, found: Names) -> dict[str, str]:
        """The site's name by the monitor's, for those of the `found` that the monitor takes."""
        if self.tags or not isinstance(self.site_tags, str):
            present = set(found)
            return {
                tag: name for tag, name in site_names(self.site_tags, self.tags).items() if name in present
            }
        first, *rest = map(re.escape, self.site_tags.split(TAG))
        pattern = re.compile(first + "(?P<tag>.+)" + "(?P=tag)".join(rest))
        return {match["tag"]: match[0] for match in map(pattern.fullmatch, found) if match}

    def _pieces(self) -> Iterator[Piece]:
        """With only the monitor's tags, since a source may return the whole site's."""
        cells = 0
        for piece in self._history():
            if isinstance(piece, Changes):
                piece = piece.of_tags(tuple(self._names(piece.tags).values()))
                cells += 3 * len(piece.times)
            else:
                piece = piece.of_tags(tuple(self._names(piece.table.tags).values()))
                cells += piece.table.values.size
            check_cells(cells)
            yield piece

    def _history(self) -> Iterator[Piece]:
        try:
            yield from self.source.history(self._wanted, self.span)
        except Exception as error:
            kind = InvalidError if isinstance(error, InvalidError) else UnavailableError
            raise kind(f"The source's history cannot be read. {self.source.cause_of(error)}") from None

    def _held(self, pieces: list[Changes]) -> Iterator[Table]:
        tags = union([piece.tags for piece in pieces])
        if not tags:
            return
        period, standing = self.period or _usual_interval(pieces, tags, self.span), Standing()
        alive = [piece.span for piece in pieces if piece.span.end >= piece.span.start]
        check_shape(sum(end - start for start, end in alive) // period, len(tags))
        for piece in pieces:
            hold = Hold(standing, piece)
            table, standing = hold.rows(tags, [Unit(tags, period)]), hold.after()
            yield table


def _usual_interval(pieces: list[Changes], tags: Names, span: Span) -> int:
    position = {tag: at for at, tag in enumerate(tags)}
    tag_of = np.concatenate([np.array([position[t] for t in p.tags], np.intp)[p.tag_of] for p in pieces])
    times = np.concatenate([piece.times for piece in pieces])
    own = (np.unique(times[(tag_of == at) & (times >= span.start)]) for at in range(len(tags)))
    medians = [np.median(np.diff(some)) for some in own if len(some) > 1]
    return round_step(np.quantile(medians, 0.5, method="lower")) if medians else clock.MINUTE
