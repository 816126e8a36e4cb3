"""Alarms as CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from fastapi.responses import StreamingResponse

from eigenwatch.api.schemas import alarms as schemas
from eigenwatch.cells import as_text
from eigenwatch.storage.alarms import Alarm

_NESTED = {"peak", "contributions", "diagnosis"}
_COLUMNS = [name for name in schemas.Alarm.model_fields if name not in {*_NESTED, "late"}]
_HEADER = [*_COLUMNS, "top_tag", "peak_t2", "peak_spe", "diagnosis", "late"]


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
    flat = schemas.Alarm.model_validate(alarm).model_dump(mode="json", include=set(_COLUMNS)).values()
    fault = (alarm.diagnosis or {}).get("fault")
    rest = alarm.top_tag, alarm.peak.get("t2"), alarm.peak.get("spe"), fault, alarm.late
    return [as_text(cell) for cell in (*flat, *rest)]


def _lines(rows: Iterable[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
