"""A body as it came in, not yet read: how to read it depends on the monitor."""

from typing import NamedTuple

from eigenwatch.tables import Dialect, Parsed, ReadOptions, read_table

NO_OPTIONS = ReadOptions()


class Upload(NamedTuple):
    body: bytes
    content_type: str | None
    options: ReadOptions = NO_OPTIONS

    def read(
        self,
        dialect: Dialect,
        *,
        known_tags: tuple[str, ...] = (),
        label: str | None = None,
        after: int | None = None,
        blank_is_absent: bool = False,
    ) -> Parsed:
        if self.options is not NO_OPTIONS:
            dialect = dialect.overridden_by(self.options)
        return read_table(
            self.body,
            self.content_type,
            dialect,
            known_tags=known_tags,
            label=label,
            after=after,
            blank_is_absent=blank_is_absent,
        )
