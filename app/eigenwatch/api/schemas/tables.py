"""How a table looks as a request body. `eigenwatch.tables` reads these; here they are only described."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from eigenwatch.api.schemas.common import Between, Query
from eigenwatch.tables import MEDIA_TYPES, ReadOptions


class TableQuery(Query, ReadOptions):
    pass


class SourceQuery(Between, ReadOptions):
    source: Literal["body", "history"] = Field(
        "body",
        description="`history` takes the monitor's stored samples between `from` and `to`, and no body.",
    )


_TIME = {"type": ["string", "number"], "description": "RFC 3339, a local time, or time since 1970."}
_VALUE = {"type": ["number", "null"], "description": "null is missing."}


def _array(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": 1}


def _object(title: str, required: list[str], **properties: Any) -> dict[str, Any]:
    return {"title": title, "type": "object", "required": required, "properties": properties}


_SAMPLE = _object(
    "Sample", ["values"], timestamp=_TIME, values={"type": "object", "additionalProperties": _VALUE}
)
_RECORDS = _object("Records", ["samples"], samples=_array(_SAMPLE))
_MATRIX = _object(
    "Matrix",
    ["tags", "rows"],
    tags=_array({"type": "string"}),
    timestamps=_array(_TIME),
    rows=_array(_array(_VALUE)),
)
_OTHER = {
    "type": ["object", "array"],
    "description": "Flat objects, pandas' frames, or a collector's metrics.",
}
_WHEN = "2024-03-01T00:00:00Z"
_EXAMPLES = {
    "records": {"samples": [{"timestamp": _WHEN, "values": {"TI-109": 120.4, "TV-110": 41.1}}]},
    "matrix": {"tags": ["TI-109", "TV-110"], "timestamps": [_WHEN], "rows": [[120.4, 41.1]]},
}
BINARY = {"schema": {"type": "string", "format": "binary"}}

_TABLE_CONTENT: dict[str, Any] = dict.fromkeys(MEDIA_TYPES, BINARY) | {
    "text/csv": {
        "schema": {"type": "string"},
        "example": f"timestamp,TI-109,TV-110\n{_WHEN},120.4,41.1\n",
    },
    "text/plain": {
        "schema": {"type": "string", "description": "InfluxDB line protocol."},
        "example": "reactor TI-109=120.4,TV-110=41.1 1709251200000000000\n",
    },
    "application/json": {
        "schema": {"anyOf": [_RECORDS, _MATRIX, _OTHER]},
        "examples": {name: {"value": value} for name, value in _EXAMPLES.items()},
    },
}
TABLE_BODY = {
    "requestBody": {
        "required": True,
        "description": "A time column and a column per tag. Tags match by name. It may be gzipped.",
        "content": _TABLE_CONTENT,
    }
}
TABLE_BODY_OR_HISTORY = {"requestBody": TABLE_BODY["requestBody"] | {"required": False}}
_FORM = {
    "type": "object",
    "description": "The table as a file, and any of the query's options as fields.",
    "properties": {"file": BINARY["schema"]},
}
TRAINING_BODY = {
    "requestBody": TABLE_BODY_OR_HISTORY["requestBody"]
    | {"content": _TABLE_CONTENT | {"multipart/form-data": {"schema": _FORM}}}
}


def query_parameters(options: type[BaseModel]) -> list[dict[str, Any]]:
    """OpenAPI parameters for a route that reads its own query."""
    return [
        {"name": name, "in": "query", "description": schema.get("description"), "schema": schema}
        for name, schema in options.model_json_schema()["properties"].items()
    ]
