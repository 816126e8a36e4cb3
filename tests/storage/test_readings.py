import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenwatch.storage.readings import pack_readings, unpack_readings

NOISE = np.random.default_rng(0).standard_normal((900, 10))
TAGS = tuple("abcdefghij")
DIGITS = np.array([[float(f"{value:.5g}") for value in row] for row in (NOISE + 9) * np.logspace(-4, 5, 10)])
KINDS = {"decimal": DIGITS, "single": NOISE.astype(np.float32).astype(float), "double": NOISE}


@given(
    st.sampled_from(list(KINDS)),
    st.lists(st.tuples(st.integers(0, 299), st.integers(0, 9), st.floats(allow_infinity=False)), max_size=3),
)
def test_every_value_comes_back_exactly(kind, odd_cells):
    values = KINDS[kind].copy()
    for row, column, value in odd_cells:
        values[row, column] = value
    tags, restored = unpack_readings(pack_readings(TAGS, values))
    assert (tags, restored.dtype) == (TAGS, np.float64)
    np.testing.assert_array_equal(restored, values)


@pytest.mark.parametrize("kind", ["decimal", "single"])
def test_what_instruments_report_takes_half_the_room_missing_values_and_all(kind):
    values = KINDS[kind].copy()
    values[::7, 3] = values[:, 5] = np.nan
    packed = pack_readings(TAGS, np.asfortranarray(values))
    assert len(packed) < 0.52 * values.nbytes
    np.testing.assert_array_equal(unpack_readings(packed)[1], values)
