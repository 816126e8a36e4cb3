import numpy as np
import pytest
from msgspec.structs import asdict, replace

from eigenwatch.domain.scored import Scored
from eigenwatch.storage import chunks
from eigenwatch.storage.packing import pack, unpack
from eigenwatch.storage.tails import Tail

RANDOM = np.random.default_rng(0)
PLAIN = Scored(
    np.arange(6) * 1000,
    np.arange(6, dtype=np.int32),
    np.arange(6, dtype=np.uint8),
    ("t2", "spe"),
    RANDOM.random((6, 2)),
    ("a", "b", "c"),
    np.asfortranarray(RANDOM.random((6, 3))),
)
FULL = replace(
    PLAIN,
    outputs=("purity",),
    predicted=RANDOM.random((6, 1)),
    runs=np.full(6, 2, np.int32),
    withheld_tags=("b", "c"),
    withheld=RANDOM.random((6, 2)) < 0.5,
    modes=np.arange(6, dtype=np.uint8),
    offset_tags=("a", "b"),
    offsets=RANDOM.integers(0, 99, (6, 2)) / 8,
)


@pytest.mark.parametrize("rows", [PLAIN, FULL])
def test_every_field_comes_back(rows):
    tail = None
    for some in (slice(0, 1), slice(1, 4), slice(4, 6)):
        added, tail = chunks.add(1, tail, rows.take(some))
        assert not added
    np.testing.assert_equal(asdict(unpack(pack(tail), Tail).rows()), asdict(rows))
    assert tail.extent == (0, 5000, 6)


@pytest.mark.parametrize(
    "following",
    [FULL.take(slice(3, 5)), PLAIN.take(slice(2)), replace(PLAIN.take([4, 5]), tags=("a", "c", "b"))],
)
def test_other_columns_or_earlier_times_begin_another_tail(following):
    _, tail = chunks.add(1, None, PLAIN.take(slice(3)))
    (closed,), tail = chunks.add(1, tail, following)
    assert closed[1:4] == (0, 2000, 3)
    np.testing.assert_equal(asdict(tail.rows()), asdict(following))
