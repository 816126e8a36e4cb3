"""Replies as an Arrow stream, for callers that ask for one: a column for each list of the JSON reply."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson
from fastapi import Request, Response
from numpy.typing import NDArray

from eigenwatch.tables.times.utc import JSON_OPTIONS

ARROW = "application/vnd.apache.arrow.stream"
OR_ARROW: dict[int | str, dict[str, Any]] = {  # a route's `responses`
    200: {"content": {ARROW: {"schema": {"type": "string", "format": "binary"}}}}
}

_WEIGHT = re.compile(r";\s*q=([01](?:\.\d*)?)")


def wants_arrow(request: Request) -> bool:
    """Whether `Accept` names it, and gives JSON no greater weight."""
    accept = request.headers.get("accept", "").lower()
    if ARROW not in accept:
        return False
    weights = {
        each.partition(";")[0].strip(): float(found[1]) if (found := _WEIGHT.search(each)) else 1.0
        for each in accept.split(",")
    }
    return 0 < weights.get(ARROW, 0) >= weights.get("application/json", 0)


def arrow_reply(columns: Mapping[str, NDArray[Any]], summary: Mapping[str, Any]) -> Response:
    """NaN and masked cells become null, and times UTC. The summary is JSON in the schema's metadata."""
    import pyarrow as pa  # here, so that a feed of JSON never loads Arrow

    metadata = {b"eigenwatch": orjson.dumps(summary, option=JSON_OPTIONS)}
    arrays = [_array(column) for column in columns.values()]
    batch = pa.RecordBatch.from_arrays(arrays, list(columns), metadata=metadata)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as stream:
        stream.write_batch(batch)
    return Response(sink.getvalue().to_pybytes(), media_type=ARROW)


def _array(column: NDArray[Any]) -> Any:
    """Not by `pa.array`, which imports pandas wherever that is installed."""
    import pyarrow as pa

    cells, kind = np.ascontiguousarray(column), column.dtype.kind
    is_null = np.isnan(cells) if kind == "f" else np.ma.getmask(column)
    valid = pa.py_buffer(np.packbits(~is_null, bitorder="little")) if np.count_nonzero(is_null) else None
    data = np.packbits(cells, bitorder="little") if kind == "b" else cells.view(np.uint8)
    arrow_type = pa.timestamp("us", "UTC") if kind == "M" else pa.from_numpy_dtype(cells.dtype)
    return pa.Array.from_buffers(arrow_type, len(cells), [valid, pa.py_buffer(data)])
