"""Alarms as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from fastapi.responses import StreamingResponse

from eigenwatch.api.schemas import alarms as schemas
from eigenwatch.domain.alarm import Alarm
from eigenwatch.escaping import as_text

# Spreadsheets refer to columns by position, so a new one goes at the end.
_HEADER = (
    *("id", "monitor", "version", "kind", "state", "priority", "message", "started_at", "raised_at"),
    *("cleared_at", "acknowledged", "acknowledged_at", "acknowledged_by", "comment", "shelved_until"),
    *("shelf_reason", "label", "top_tag", "peak_t2", "peak_spe", "diagnosis", "late", "leading_tag"),
    *("comments", "subject"),
)


class CsvResponse(StreamingResponse):
    media_type = "text/csv"

    def __init__(self, pieces: Iterator[str], filename: str, status_code: int = 200) -> None:
        first = next(pieces)  # now, while a failure can still be an error reply
        headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
        super().__init__(chain([first], pieces), status_code, headers)


def alarm_lines(pages: Iterator[list[Alarm]]) -> Iterator[str]:
    # The byte order mark tells Excel that this is UTF-8.
    yield "\ufeff" + _lines([_HEADER, *map(_cells, next(pages, []))])
    for page in pages:
        yield _lines(map(_cells, page))


def _cells(alarm: Alarm) -> list[Any]:
    cells = schemas.Alarm.model_validate(alarm).model_dump(mode="json", include=set(_HEADER))
    cells |= {
        "peak_t2": alarm.peak.get("t2"),
        "peak_spe": alarm.peak.get("spe"),
        "diagnosis": (alarm.diagnosis or {}).get("fault"),
        "leading_tag": alarm.leading_tag,
        "comments": " | ".join("{at} {by}: {text}".format_map(said) for said in cells["comments"]),
    }
    return [as_text(cells[name]) for name in _HEADER]


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
