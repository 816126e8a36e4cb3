"""The time zone of a call: dates without a zone are read in it, and results are given in it."""

from datetime import UTC, datetime, tzinfo
from typing import Any, NamedTuple, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from eigenwatch.domain import clock
from eigenwatch.domain.errors import InvalidError


class Zone(NamedTuple):
    tz: tzinfo = UTC
    naive: bool = False  # the caller's frame names no zone, so neither do the results

    @classmethod
    def named(cls, name: str | None, naive: bool = False) -> Self:
        """By an IANA name or an offset such as +01:00, which are the two forms that Arrow has."""
        if not name or name == "UTC":
            return cls(UTC, naive)
        try:
            if (name := str(name))[0] in "+-":
                return cls(datetime.strptime(name, "%z").tzinfo or UTC, naive)
            return cls(ZoneInfo(name), naive)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InvalidError(
                f"The time zone {name!r} is unknown; use an IANA name such as Europe/Berlin."
            ) from None

    def spell(self, moment: Any, option: str, *, is_end: bool) -> str:
        """RFC 3339, from text, a date, a datetime, a Timestamp or a datetime64."""
        try:
            at = clock.read_moment(str(moment).strip(), is_end=is_end)
        except ValueError:
            raise InvalidError(
                f"`{option}` has {moment!r}, which is no time. Write it as 2024-03-01 06:00, "
                "or give a datetime."
            ) from None
        return (at if at.tzinfo else at.replace(tzinfo=self.tz)).isoformat()
