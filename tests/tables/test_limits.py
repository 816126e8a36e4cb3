import gc
import tracemalloc
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

from eigenwatch.domain import caching
from eigenwatch.domain.errors import InvalidError, TooLargeError
from eigenwatch.tables import limits
from tests.tables.helpers import as_arrow, as_feather, as_parquet, as_xlsx, read


def wide_csv(tags):
    return ",".join(f"T{n}" for n in range(tags)) + "\n" + ",".join(["1.5"] * tags)


def test_real_sizes_are_within_the_limits():
    assert read(wide_csv(2000)).table.values.shape == (1, 2000)
    limits.check_shape(1_000_000, 51)


@pytest.mark.parametrize(
    "body",
    [
        wide_csv(limits.MAX_TAGS + 1),
        "A" * 300 + ",B\n1.5,2",
        {"tags": ["A" * 300], "rows": [[1]]},
        {"samples": [{"values": {f"T{n % 9000}": 1}} for n in range(12_000)]},
        "tag,time,value\n" + "".join(f"T{n % 9000},{1_700_000_000 + n},1\n" for n in range(12_000)),
        as_arrow({"A": pa.Array.from_buffers(pa.null(), 10**9, [None])}),
        as_arrow({"A": pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int8), ["x" * 100_000])}),
    ],
    ids=["tags", "CSV name", "JSON name", "sparse records", "sparse readings", "nulls", "repeated text"],
)
def test_a_small_body_that_would_make_a_huge_table_is_refused(body):
    with pytest.raises(TooLargeError):
        read(body)


def test_a_far_off_cell_in_a_workbook_is_refused_but_a_far_off_format_is_not():
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["A2"] = "A", 1.5
    workbook.active["ZZ1000000"].number_format = "0.00"
    workbook.save(formatted := BytesIO())
    assert read(formatted.getvalue()).table.values.tolist() == [[1.5]]

    workbook.active["ZZ1000000"] = 1
    workbook.save(filled := BytesIO())
    with pytest.raises(TooLargeError, match="cells"):
        read(filled.getvalue())


@pytest.mark.parametrize(
    "write",
    [
        as_feather,
        lambda columns: as_arrow(columns, compression="zstd"),
        as_parquet,
        lambda columns: as_xlsx([["A"], *([value] for value in columns["A"])]),
    ],
)
def test_the_unpacked_size_counts(write, monkeypatch):
    body = write({"A": [float(n) for n in range(3000)]})
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 23_999)
    with pytest.raises(TooLargeError, match="unpacks"):
        read(body)


def workbook_with(parts):
    with (
        ZipFile(BytesIO(as_xlsx([["A"], [1.5]]))) as sound,
        ZipFile(sink := BytesIO(), "w", ZIP_DEFLATED) as archive,
    ):
        for name, content in ({name: sound.read(name) for name in sound.namelist()} | parts).items():
            archive.writestr(name, content)
    return sink.getvalue()


def sheet_of(rows):
    xml = f"<worksheet><sheetData><row><c><v>1</v></c></row>{rows}</sheetData></worksheet>"
    return {"xl/worksheets/sheet1.xml": xml}


def repeated_view(count):
    _, view, text = pa.array(["x" * 50_000], pa.string_view()).buffers()
    return pa.Array.from_buffers(
        pa.string_view(), count, [None, pa.py_buffer(view.to_pybytes()[:16] * count), text]
    )


OUT_OF_PROPORTION = {
    "a stray cell": lambda: workbook_with(sheet_of('<row r="50000"><c r="T50000"><v>1</v></c></row>')),
    "cells without addresses": lambda: workbook_with(
        sheet_of("<row/>" * 5000 + "<row>" + "<c/>" * 500 + "<c><v>1</v></c></row>")
    ),
    "a shared text": lambda: workbook_with(
        sheet_of('<row><c t="s"><v>0</v></c></row>' * 1000)
        | {"xl/sharedStrings.xml": f"<sst><si><t>{'x' * 100_000}</t></si></sst>"}
    ),
    "null columns": lambda: as_arrow({f"T{n}": pa.nulls(2_000_000) for n in range(13)}),
    "null batches": lambda: as_feather({"A": pa.chunked_array([pa.nulls(100_000)] * 20)}),
    "one narrow column": lambda: as_arrow({"A": pa.nulls(90_000)}),
    "compressed zeros": lambda: as_arrow({"A": np.zeros(3_000_000)}, compression="zstd"),
    "views of one text": lambda: as_arrow({"A": repeated_view(2000)}),
    "Parquet": lambda: as_parquet({"A": pa.nulls(2_000_000, pa.float64())}),
    "records": lambda: {"samples": [{"values": {f"T{n}": 1}} for n in range(4000)]},
    "readings": lambda: "tag,time,value\n" + "".join(f"T{n},{1_700_000_000 + n},1\n" for n in range(3000)),
}


@pytest.mark.parametrize("kind", OUT_OF_PROPORTION)
def test_a_body_may_cost_only_in_proportion_to_its_size(kind):
    with pytest.raises(TooLargeError):
        read(OUT_OF_PROPORTION[kind]())


def test_a_narrow_batch_counts_at_the_width_of_its_monitor():
    body = "T0\n" + "1\n" * 5000
    assert len(read(body, known_tags=("T0",)).table) == 5000
    with pytest.raises(TooLargeError):
        read(body, known_tags=tuple(f"T{n}" for n in range(2000)))


def test_a_damaged_workbook_is_refused():
    with pytest.raises(InvalidError, match="workbook"):
        read(workbook_with(sheet_of("&<row><c><v>1</v></c></row>")))


def test_the_headers_of_refused_bodies_do_not_pile_up(monkeypatch):
    def refuse(batch):
        with pytest.raises(InvalidError, match="no rows"):
            read(",".join(f"{'x' * 240}{batch}-{n}" for n in range(300)))

    monkeypatch.setattr(caching, "MOST_BYTES", 500_000)
    refuse("first")
    tracemalloc.start()
    for batch in range(20):  # 90 kB of names each
        refuse(batch)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 600_000
