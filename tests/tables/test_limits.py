from io import BytesIO

import numpy as np
import openpyxl
import pyarrow as pa
import pytest

from eigenwatch.errors import TooLargeError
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
