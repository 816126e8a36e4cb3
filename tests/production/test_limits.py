"""Past each stated limit comes a clear refusal, from a service that is short of memory and time."""

import resource
from http.client import HTTPResponse
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import psutil
import pyarrow as pa
import pytest
from pyarrow import parquet

from eigenwatch.demo.plant import Reactor
from tests.harness import Server, ok, refusal, table, timeline
from tests.production.helpers import linux_only, opened
from tests.tables.helpers import as_arrow, as_parquet, as_xlsx

pytestmark = linux_only

SPARE_MEMORY, SECONDS, MAX_BODY = 2**29, 20, 2**24
NORMAL = table(Reactor(seed=1).run(100))


@pytest.fixture(scope="module")
def unit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    server = Server(f"sqlite:///{folder}/plant.db", folder, max_body_bytes=MAX_BODY)
    server.env["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # the others reserve far more than they use
    with server:
        unit = server.trained()
        service = psutil.Process(server.process.pid)
        for process in (service, *service.children()):
            process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + SPARE_MEMORY,) * 2)
        server.http.timeout = SECONDS
        yield unit
        assert unit.send(table(timeline("...")))["counts"]["accepted"] == unit.get()["samples"] == 3


def repeated(value, times):
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int8), value)


def arrow_of_zeros():
    batch, options = pa.record_batch({"A": np.zeros(2**22)}), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(sink := BytesIO(), batch.schema, options=options) as stream:
        stream.write_batch(batch)
    schema, message = pa.ipc.MessageReader.open_stream(sink.getvalue())
    return schema.serialize().to_pybytes() + message.serialize().to_pybytes() * 100


def parquet_of(piece, pieces):
    columns = pa.table({"A": pa.chunked_array([piece] * pieces)})
    parquet.write_table(columns, sink := BytesIO(), store_schema=False)
    return sink.getvalue()


def workbook(change):
    """A small workbook, after `change(archive, name, content)` has written each part."""
    original = ZipFile(BytesIO(as_xlsx([["A"], ["text"]])))
    with ZipFile(sink := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name in original.namelist():
            change(archive, name, original.read(name))
    return sink.getvalue()


def huge_parts(archive, name, content):
    archive.writestr(name, content)
    archive.getinfo(name).file_size = 2**30


def one_long_text_in_every_cell(archive, name, content):
    if name.endswith("sheet1.xml"):
        archive.writestr(
            "xl/sharedStrings.xml", f"<sst><si><t>A</t></si><si><t>{'x' * 30_000}</t></si></sst>"
        )
        rows = (b'<row r="%d"><c r="A%d" t="s"><v>1</v></c></row>' % (n, n) for n in range(3, 100_000))
        content = content.replace(b"</sheetData>", b"".join(rows) + b"</sheetData>")
    if not name.endswith("sharedStrings.xml"):
        archive.writestr(name, content)


def wide(tags, rows=1):
    values = np.random.default_rng(0).standard_normal((rows, tags))
    return as_arrow({f"T{n}": column for n, column in enumerate(values.T)})


TABLES = {
    "chunked body": (lambda: (b"1,2\n" * 2**18 for _ in range(17)), 413, "16,777,216 bytes"),
    "Arrow of zeros": (arrow_of_zeros, 413, "unpacks to"),
    "Arrow of one text": (lambda: as_arrow({"A": repeated(["x" * 10**5], 10**5)}), 413, "unpacks to"),
    "Parquet of one text": (lambda: as_parquet({"A": repeated(["x" * 10**5], 10**5)}), 413, "unpacks to"),
    "Parquet of one fixed text": (
        lambda: parquet_of(pa.array([b"x" * 30_000] * 1000, pa.binary(30_000)), 80),
        413,
        "unpacks to",
    ),
    "xlsx of huge parts": (lambda: workbook(huge_parts), 413, "unpacks to"),
    "xlsx of one text": (lambda: workbook(one_long_text_in_every_cell), 413, "too many cells"),
    "rows": (lambda: parquet_of(pa.nulls(10**6, pa.float64()), 21), 413, "20,000,000"),
    "cells": (lambda: {"samples": [{"values": {f"T{n % 9000}": 1}} for n in range(12_000)]}, 413, "cells"),
    "tags": (lambda: wide(10_001), 413, "10,000"),
    "tag's name": (lambda: {"tags": ["A" * 257], "rows": [[1]]}, 413, "256"),
    "nested arrays": (lambda: b'{"tags":["A"],"rows":' + b"[" * 10**6, 422, "JSON"),
    "nested objects": (lambda: b'{"a":' * 10**5 + b"1" + b"}" * 10**5, 422, "JSON"),
}


@pytest.mark.parametrize("case", TABLES)
def test_a_table_past_a_limit(unit, case):
    body, status, cause = TABLES[case]
    assert cause in refusal(unit.post("samples", body()), status)


def test_a_body_declared_too_large_is_refused_before_it_is_sent(unit):
    with opened(unit.server, f"POST {unit.path}/samples", f"Content-Length: {10**12}\r\n") as connection:
        (response := HTTPResponse(connection)).begin()
        assert (response.status, b"16,777,216 bytes" in response.read()) == (413, True)


def sparse_readings():
    """Readings that a grid of a second would spread over 21 million slots."""
    return table(np.arange(420_000.0).reshape(-1, 2), tags="ab", seconds=range(0, 21_000_000, 100))


@pytest.mark.parametrize(
    ("body", "options", "status", "cause"),
    [
        (lambda: NORMAL, {"lags": 21}, 422, "0 to 20"),
        (lambda: NORMAL, {"components": 10**9}, 422, "1 to 2500"),
        (lambda: NORMAL, {"smoothing": 10_001}, 422, "0 to 10000"),
        (lambda: wide(2501, rows=30), {}, 422, "at most 2500"),
        (lambda: wide(500, rows=100), {"lags": 20}, 422, "at most 2500"),
        (
            lambda: wide(125, rows=100),
            {"method": "sfa", "lags": 19, "expansion": "quadratic"},
            422,
            "at most 2500",
        ),
        (sparse_readings, {"period": "1s"}, 413, "20,000,000"),
        (sparse_readings, {"period": "1ms"}, 413, "fastest tag"),
    ],
    ids=["lags", "components", "smoothing", "tags", "tags with lags", "expansion", "grid", "period"],
)
def test_a_model_past_a_limit(unit, body, options, status, cause):
    assert cause in refusal(unit.post("models", body(), **{"method": "pca", **options}), status)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/v1/alarms?limit=10001", "10000"),
        ("/v1/monitors?limit=10001", "10000"),
        ("/v1/events?limit=10001", "10000"),
        ("/v1/events?wait=301", "300"),
        ("{unit}/samples?limit=1000001", "1000000"),
        ("{unit}/scores?points=100001", "100000"),
        ("{unit}/alarm-figures?to=9999-12-31T23:00:00-05:00", "years 1 to 9999"),
        ("/v1/monitors/" + "n" * 101, "`name`"),
    ],
    ids=lambda text: text[:30],
)
def test_a_query_past_a_limit(unit, path, cause):
    assert cause in refusal(unit.server.http.get(path.format(unit=unit.path)), 422)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b" " * 2**20 + b"{}", 413, "1,048,576 bytes"),
        (b"[" * 10**5 + b"]" * 10**5, 422, "JSON"),
        (b'{"policy":' * 1000 + b"1" + b"}" * 1000, 422, "unknown option"),
        (b'{"out_of_service":"' + b"x" * 2001 + b'"}', 422, "2000"),
    ],
    ids=["size", "deep nesting", "nesting", "text"],
)
def test_a_command_past_a_limit(unit, body, status, cause):
    response = unit.server.http.patch(unit.path, content=body, headers={"Content-Type": "application/json"})
    assert cause in refusal(response, status)


def test_a_key_past_its_limit(unit):
    assert "255" in refusal(unit.post("samples", NORMAL, {"Idempotency-Key": "k" * 256}), 422)


@pytest.mark.slow
def test_training_that_runs_out_of_memory_leaves_the_service_up(unit):
    rare = (np.random.default_rng(0).random(2_000_000) < 0.03).astype(float)
    body = as_arrow({f"T{n}": rare for n in range(40)}, compression="zstd")  # 640 MB, and within the limits
    assert "lack of memory" in refusal(unit.post("models", body), 413)
    ok(unit.server.http.get("/readyz"))
    assert unit.train(NORMAL, method="pca")["version"] == 2
