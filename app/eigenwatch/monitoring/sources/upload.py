"""A body as it came in, not yet read: how to read it depends on the monitor."""

from typing import NamedTuple

from eigenwatch.tables import Dialect, Parsed, ReadOptions, is_compressed, read_table
from eigenwatch.tables.limits import MAX_UNPACKED_BYTES

NO_OPTIONS = ReadOptions()


class Upload(NamedTuple):
    body: bytes
    content_type: str | None
    options: ReadOptions = NO_OPTIONS
    most_bytes: int = MAX_UNPACKED_BYTES  # that gzip may unpack to
    encoding: str | None = None  # the site's default

    @property
    def cells(self) -> int:
        """About how many it holds, unless it is compressed."""
        return len(self.body) // 8

    @property
    def is_read_apart(self) -> bool:
        """Whether it may be far larger than it looks."""
        return is_compressed(self.body)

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
            most_bytes=self.most_bytes,
            encoding=self.encoding,
        )
