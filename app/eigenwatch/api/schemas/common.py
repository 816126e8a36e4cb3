"""Types that many calls share."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    WithJsonSchema,
)

from eigenwatch.domain import clock
from eigenwatch.domain.site import LABEL_NAME, Labels
from eigenwatch.domain.span import Span

T = TypeVar("T")

MAX_ID = 2**62
MAX_VERSION = 2**31 - 2
MAX_PAGE = 10_000


def restore_plus(text: Any) -> Any:
    """An offset's + turns into a space when a URL is typed by hand."""
    return re.sub(r"(:\d\d(?:\.\d+)?) (\d\d:?\d\d)$", r"\1+\2", text) if isinstance(text, str) else text


def _in_utc(at: datetime) -> datetime:
    try:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("in UTC this is outside the years 1 to 9999") from None


Moment = Annotated[  # as a caller gives it
    datetime,
    BeforeValidator(restore_plus),
    AfterValidator(_in_utc),
]


def _as_span(text: Any) -> Span:
    ends = text.split("/") if isinstance(text, str) else ()
    if len(ends) != 2:
        raise ValueError(
            "write a start and an end with a slash between, such as 2024-03-01T06:00Z/2024-03-02T06:00Z"
        )
    start, end = (clock.from_datetime(_MOMENT.validate_python(moment)) for moment in ends)
    if end < start:
        raise ValueError("the end is before the start")
    return Span(start, end)


_MOMENT = TypeAdapter[datetime](Moment)
Interval = Annotated[Span, PlainValidator(_as_span), WithJsonSchema({"type": "string"})]
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def _seconds(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    if not (match := re.fullmatch(r"(\d*\.?\d+(?:e[-+]?\d+)?|\d+\.) ?(|ms|s|m|min|h|d)", text)):
        raise ValueError("write seconds, or a number with a unit, such as 90s, 5min, 6h or 2d")
    return float(match[1]) * _SECONDS[match[2]]


Duration = Annotated[float, Field(ge=0, le=1e8), BeforeValidator(_seconds)]  # seconds
Timestamp = Annotated[  # as the service answers
    int,
    PlainSerializer(clock.rfc3339, return_type=str),
    WithJsonSchema({"type": "string", "format": "date-time", "examples": ["2024-03-01T00:00:00Z"]}),
]
NO_NUL = r"^[^\x00]*$"  # PostgreSQL cannot store it
Text = Annotated[str, Field(max_length=2000, pattern=NO_NUL)]


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("this is empty or only spaces; write a few words")
    return text


NotBlank = AfterValidator(_not_blank)
Statement = Annotated[Text, NotBlank]  # such as a reason, which must say something
Remark = Annotated[
    Text | None, AfterValidator(lambda text: text if text and text.strip() else None)
]  # blank is none
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE, description="The most items in a page.")]
VersionNumber = Annotated[int, Field(ge=1, le=MAX_VERSION)]


class Query(BaseModel):
    """A misspelt option is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True, json_schema_serialization_defaults_required=True)


_LABEL_PAIR = re.compile(rf"({LABEL_NAME})[:=]([^\x00-\x1f\x7f]{{1,200}})")


def _is_label(text: str) -> str:
    if not _LABEL_PAIR.fullmatch(text):
        raise ValueError("write a label's name, a colon and its value, such as area:north")
    return text


LabelPair = Annotated[str, AfterValidator(_is_label)]


class Labelled(Query):
    label: list[LabelPair] = Field(
        [], max_length=20, description="Only monitors with this `name:value`; repeat the key to need several."
    )

    @property
    def labels(self) -> Labels:
        return tuple((found[1], found[2]) for text in self.label if (found := _LABEL_PAIR.fullmatch(text)))


class Between(Query):
    start: Moment | None = Field(
        None, alias="from", description="RFC 3339; UTC if it has no offset. Included."
    )
    end: Moment | None = Field(None, alias="to", description="Included too.")

    @property
    def span(self) -> Span:
        return Span(
            clock.BEGINNING if self.start is None else clock.from_datetime(self.start),
            clock.END if self.end is None else clock.from_datetime(self.end),
        )

    @property
    def outside(self) -> tuple[Span, ...]:
        """All other times."""
        start, end = self.span
        return (Span(end=start - 1), Span(start=end + 1)) if self.start or self.end else ()


class Page(Reply, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The `cursor` of the next page; null on the last.")


def page_of(found: Sequence[T], limit: int, cursor: Callable[[T], object]) -> dict[str, Any]:
    """A page from a query that asked for one item more than `limit`."""
    return {"items": found[:limit], "next": str(cursor(found[limit - 1])) if len(found) > limit else None}
