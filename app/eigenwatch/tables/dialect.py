"""What a file cannot always say about itself: the user states it, or training learns it."""

import codecs
from functools import cache
from typing import Annotated, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator

from eigenwatch.tables.limits import MAX_NAME_LENGTH

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]


def _name_a_code_page(name: str) -> str:
    try:
        # A code page leaves ASCII alone, unlike Python's other codecs.
        if b"+1 \\u0030".decode(name) == "+1 \\u0030" and "1.5".encode(name) == b"1.5":
            return codecs.lookup(name).name
    except (LookupError, ValueError):
        pass
    raise ValueError("unknown code page; use a name such as gbk, cp932, cp949 or cp1251")


def _name_a_zone(name: str) -> str:
    if name.lower() not in _zones():
        raise ValueError("unknown time zone; use an IANA name such as Europe/Berlin or America/Chicago")
    return _zones()[name.lower()]


Encoding = Annotated[str, Field(max_length=40), AfterValidator(_name_a_code_page)]
_Column = Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class ReadOptions(BaseModel):
    """What the user may say about a file."""

    model_config = ConfigDict(frozen=True)

    timezone: Annotated[str, AfterValidator(_name_a_zone)] | None = Field(
        None, description="The zone of times that carry no offset, such as Europe/Berlin. UTC by default."
    )
    date_order: DateOrder | None = Field(
        None, description="The order of day, month and year in dates such as 03/04/2024."
    )
    decimal: DecimalMark | None = Field(
        None, description="The decimal mark in numbers such as 1,234: `point` or `comma`."
    )
    time_column: _Column | None = Field(
        None, description="The column that holds the times, where it is not found by itself."
    )
    tag_column: _Column | None = Field(None, description="The column that names each row's tag, or its unit.")
    value_column: _Column | None = Field(
        None, description="The column of readings. It is never taken for a counter."
    )
    encoding: Encoding | None = Field(
        None, description="The code page of text that is not Unicode, such as gbk. Windows-1252 by default."
    )
    good_quality: Annotated[int, Field(ge=0, lt=2**32)] | None = Field(
        None, description="The code that means good in a numeric quality column, such as 0, 1 or 192."
    )

    @field_validator("decimal", mode="before")
    @classmethod
    def _name_the_mark(cls, mark: object) -> object:
        return {".": "point", ",": "comma"}.get(mark, mark) if isinstance(mark, str) else mark


class Dialect(ReadOptions):
    """The user's options, and what earlier files have settled."""

    # A learnt `decimal` or `date_order` holds only for files that look like the one it was learnt from.
    # These say what that file looked like; they are None while the option is the user's own word.
    delimiter: str | None = None
    date_separator: str | None = None

    # "OFF" is 0 for these tags, and a status for the others. None until a training file has been seen.
    on_off_tags: tuple[str, ...] | None = None

    # Of the columns that are named like a quality, in lower case: one row cannot show which are one.
    quality_columns: tuple[str, ...] = ()
    not_quality_columns: tuple[str, ...] = ()

    # What only many rows can show, kept for the batches of a few.
    date_columns: tuple[str, ...] = ()  # where numbers hold the date or the time of day
    clock_columns: tuple[str, ...] = ()
    series_columns: tuple[str, ...] = ()  # that say whose reading a row is
    reading_columns: tuple[str, ...] = ()  # beside those
    counter_columns: tuple[str, ...] = ()
    spare_columns: tuple[str, ...] = ()  # of text or of nothing, and so no tags while they are empty
    clock_words: tuple[str, ...] = ()  # that stand beside a 24-hour clock
    half_words: tuple[str, ...] = ()  # for morning and afternoon
    clock_digits: int = 0  # where one number holds the time of day: 4 for 930, 6 for 93000
    cell_units: tuple[tuple[str, str], ...] = ()  # a tag, and the unit to which its cells are converted
    state_words: tuple[tuple[str, str, str], ...] = ()  # a tag, and its words for 1 and 0

    def overridden_by(self, options: ReadOptions) -> Self:
        """This dialect, with every option that is given in place of its own."""
        given = {name: value for name in _OPTIONS if (value := getattr(options, name)) is not None}
        if options.decimal:
            given["delimiter"] = None
        if options.date_order:
            given["date_separator"] = None
        if options.time_column:
            given |= {"date_columns": (), "clock_columns": (), "clock_digits": 0}
        if options.tag_column or options.value_column:
            given["reading_columns"] = ()
        return self.model_copy(update=given) if given else self


_OPTIONS = tuple(ReadOptions.model_fields)


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
