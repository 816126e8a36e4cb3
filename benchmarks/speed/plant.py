"""Sensor data of any size, and request bodies made of it."""

import io
import math
import re
from functools import lru_cache

import numpy as np
import orjson
import pyarrow as pa

EPOCH = np.datetime64("2020-01-01T00:00:00", "s")
_MARK = "1999-09-09T09:09:09Z"  # stands where a request's own times will go
_ARROW_MARK = 0x0003_1415_9265_3589


def tag_names(count):
    return [f"TI-{number:04}" for number in range(count)]


def readings(rows, tags, seed=0, decimals=2):
    """(rows, tags) of one stationary plant: slow common causes and noise, in the hundreds, and periodic."""
    plant, noise = np.random.default_rng(tags), np.random.default_rng(seed)
    causes = np.fft.rfft(noise.standard_normal((rows, min(tags, 10))), axis=0)
    causes /= (1 - 0.8 * np.exp(-2j * np.pi * np.fft.rfftfreq(rows)))[:, None]
    values = np.fft.irfft(causes, rows, axis=0) @ plant.standard_normal((min(tags, 10), tags))
    values += noise.standard_normal((rows, tags))
    values += plant.uniform(200, 800, tags)
    return values.round(decimals)


def encode(layout, values, stamps):
    """The content type and the body. `stamps` are RFC 3339 texts, or microseconds for Arrow."""
    tags = tag_names(values.shape[1])
    if layout == "arrow":
        table = pa.table([pa.array(stamps, pa.timestamp("us", "UTC")), *values.T], names=["timestamp", *tags])
        with pa.ipc.new_stream(file := io.BytesIO(), table.schema) as writer:
            writer.write_table(table)
        return "application/vnd.apache.arrow.stream", file.getvalue()
    if layout == "csv":
        rows = (
            orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b"null", b"").split(b"],[")
        )
        lines = (b"%s,%s\n" % (stamp.encode(), row) for stamp, row in zip(stamps, rows, strict=True))
        return "text/csv", ",".join(["timestamp", *tags]).encode() + b"\n" + b"".join(lines)
    if layout == "matrix":
        content = {"tags": tags, "timestamps": stamps, "rows": values}
    elif layout == "records":
        rows = zip(stamps, values.tolist(), strict=True)
        content = {
            "samples": [{"timestamp": at, "values": dict(zip(tags, row, strict=True))} for at, row in rows]
        }
    else:
        tensor = {"name": "samples", "datatype": "FP64", "shape": values.shape, "data": values.ravel()}
        content = {"inputs": [tensor]}
    return "application/json", orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def table_body(layout, values, first=0):
    """With a row a second, from `first` seconds after EPOCH."""
    times = EPOCH + first + np.arange(len(values))
    if layout == "arrow":
        return encode(layout, values, times.astype("datetime64[us]").astype(np.int64))[1]
    return encode(layout, values, np.datetime_as_string(times, timezone="UTC").tolist())[1]


class Batches:
    """An endless stream of bodies, made so cheaply that the driver leaves the processor to the server."""

    def __init__(self, layout, rows, tags=52, missing=0.0, values=None):
        """They go round and round through `values`, or else through simulated readings of so many tags."""
        self.rows, self._is_arrow = rows, layout == "arrow"
        if values is None:
            values = readings(rows * max(4, 4000 // rows), tags, seed=1)
        self.values = values
        values = np.tile(values, (rows // math.gcd(rows, len(values)), 1))  # until a batch ends with them
        values[np.random.default_rng(2).random(values.shape) < missing] = np.nan
        mark = np.int64(_ARROW_MARK).tobytes() if self._is_arrow else _MARK.encode()
        self._templates = []
        for part in np.split(values, len(values) // rows):
            self.content_type, body = encode(layout, part, [_ARROW_MARK if self._is_arrow else _MARK] * rows)
            places = np.array([match.start() for match in re.finditer(re.escape(mark), body)], np.intp)
            self._templates.append(
                (np.frombuffer(bytearray(body), np.uint8), places[:, None] + np.arange(len(mark)))
            )

    def body(self, first):
        """The batch that begins `first` seconds after EPOCH."""
        body, places = self._templates[first // self.rows % len(self._templates)]
        if len(places):
            body[places] = _stamps(first, self.rows, self._is_arrow)
        return body.tobytes()


@lru_cache(maxsize=1000)  # the monitors of a run go through the same times
def _stamps(first, rows, is_arrow):
    times = EPOCH + first + np.arange(rows)
    stamps = times.astype("datetime64[us]") if is_arrow else np.char.add(times.astype("S19"), b"Z")
    return stamps.view(np.uint8).reshape(rows, -1)
