"""The keys of a `[sources.NAME]` table whose type is `sql`."""

from datetime import UTC, datetime, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from pydantic import BaseModel, Field, SecretStr, field_validator

from eigenwatch.connectors.source import Seconds
from eigenwatch.domain import clock
from eigenwatch.tables import ReadOptions

_DRIVERS = {"postgres": "postgresql+psycopg", "mysql": "mysql+pymysql", "mariadb": "mysql+pymysql"}


class Options(BaseModel):
    url: SecretStr
    query: str
    timezone: str | None = None  # of times without an offset
    time_unit: Literal["s", "ms", "us"] | None = None  # of times that are counted from 1970
    good_quality: int | None = Field(None, ge=0, lt=2**32, strict=True)
    start: datetime | None = None  # where the very first reading begins

    poll_seconds: float = Field(5, ge=0.05, le=86_400, strict=True)
    delay_seconds: Seconds = 5  # that the historian gets to write a row before it is asked for it
    timeout_seconds: float = Field(60, ge=1, le=86_400, strict=True)

    by_exception: bool | None = Field(None, strict=True)  # by default, if there is a row per reading
    max_silence_seconds: Seconds = 600  # without a reading, after which a unit's collector counts as dead
    hold_until_now: bool = Field(False, strict=True)  # and not only as far as the historian's newest row
    lookback_seconds: Seconds = 86_400  # for the value that a tag had at the start

    @field_validator("url")
    @classmethod
    def _has_driver(cls, url: SecretStr) -> SecretStr:
        try:
            parsed = _parsed(url)
            parsed.get_dialect().import_dbapi()
        except ImportError as error:
            wanted = "Eigenwatch with its `mysql` extra" if error.name == "pymysql" else error.name
            raise ValueError(f"its driver is missing. Install {wanted}") from None
        except (sa.exc.ArgumentError, ValueError):
            raise ValueError(
                "write a SQLAlchemy URL, such as postgresql://user:${PASSWORD}@host/plant"
            ) from None
        if "@" in f"{parsed.host}{parsed.database}":  # the rest of a password, which errors would quote
            raise ValueError("write an @ in the password as %40, or take the password from a variable")
        return url

    @field_validator("query")
    @classmethod
    def _has_bounds(cls, query: str) -> str:
        if sa.text(query).compile().params.keys() - {"tags"} != {"start", "end"}:
            raise ValueError(
                "the query must have the parameters :start and :end, and no other but :tags, as in "
                "`WHERE time >= :start AND time <= :end`; write another colon before a word as \\:"
            )
        return query

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str | None:
        return ReadOptions(timezone=name).timezone

    @property
    def address(self) -> sa.URL:
        return _parsed(self.url)

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else UTC

    def instant(self, moment: datetime) -> int:
        return clock.from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=self.zone))


def _parsed(url: SecretStr) -> sa.URL:
    parsed = sa.make_url(url.get_secret_value())
    return parsed.set(drivername=_DRIVERS.get(parsed.drivername, parsed.drivername))
