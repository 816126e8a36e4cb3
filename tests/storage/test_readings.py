import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eigenwatch.storage.readings import pack_readings, unpack_readings

NOISE = np.random.default_rng(0).standard_normal((900, 10))
TAGS = tuple("abcdefghij")
DIGITS = np.array([[float(f"{value:.5g}") for value in row] for row in (NOISE + 9) * np.logspace(-4, 5, 10)])
KINDS = {
    "few digits": (NOISE + np.logspace(0, 7, 10)).round(2),
    "decimal": DIGITS,
    "single": NOISE.astype(np.float32).astype(float),
    "double": NOISE,
}


@given(
    st.sampled_from(list(KINDS)),
    st.lists(
        st.tuples(st.sampled_from([0, 1, 225, 899]), st.integers(0, 9), st.floats(allow_infinity=False)),
        max_size=3,
    ),
)
def test_every_value_comes_back_exactly(kind, odd_cells):
    values = KINDS[kind].copy()
    for row, column, value in odd_cells:
        values[row, column] = value
    tags, restored = unpack_readings(packed := pack_readings(TAGS, values))
    assert (tags, restored.dtype) == (TAGS, np.float64)
    np.testing.assert_array_equal(restored, values)
    some = np.array([1, 2, 225, 898])
    np.testing.assert_array_equal(unpack_readings(packed, some)[1], values[some])


@pytest.mark.parametrize(("kind", "room"), [("few digits", 0.27), ("decimal", 0.52), ("single", 0.52)])
def test_what_instruments_report_takes_half_the_room_or_less_missing_values_and_all(kind, room):
    values = KINDS[kind].copy()
    values[::7, 3] = values[:, 5] = np.nan
    packed = pack_readings(TAGS, np.asfortranarray(values))
    assert len(packed) < room * values.nbytes
    np.testing.assert_array_equal(unpack_readings(packed)[1], values)


@pytest.mark.parametrize("step", [2**15 - 1, 2**15, 2**15 + 1, 2**16, 2**31 - 1, 2**31, 2**32])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_reading_at_the_end_of_an_integers_range_is_neither_wrapped_nor_taken_for_missing(step, sign):
    values = np.zeros((900, 10))
    values[1, 1], values[2, 2] = sign * step, np.nan
    np.testing.assert_array_equal(unpack_readings(pack_readings(TAGS, values))[1], values)


def test_a_tag_that_fits_no_narrow_form_does_not_widen_the_others():
    values = KINDS["few digits"].copy()
    values[:, 4] = NOISE[:, 4]
    packed = pack_readings(TAGS, values)
    assert len(packed) < 0.42 * values.nbytes
    np.testing.assert_array_equal(unpack_readings(packed)[1], values)


def test_digits_stored_without_origins_are_read():
    stored = {
        "tags": ["a", "b"],
        "values": ["<i4", [2, 2], np.array([12050, -(2**31), -7, 31], "<i4").tobytes()],
        "scales": ["<f8", [2], np.array([100.0, 10.0], "<f8").tobytes()],
    }
    _, values = unpack_readings(msgspec.msgpack.encode(stored))
    np.testing.assert_array_equal(values, [[120.5, np.nan], [-0.07, 3.1]])


@pytest.mark.parametrize("kind", list(KINDS))
def test_a_zero_keeps_its_sign(kind):
    values = KINDS[kind].copy()
    values[3, :2] = -0.0, 0.0
    assert unpack_readings(pack_readings(TAGS, values))[1].tobytes() == values.tobytes()
