"""The scorecard's check of the forecast, on a unit whose truth is known."""

import numpy as np
import pytest

from benchmarks.scorecard.forecast import Case, Later, check
from eigenwatch.domain import clock
from eigenwatch.domain.rows import Rows
from eigenwatch_models import Options


def test_it_counts_the_unmarked_upsets_and_finds_that_only_the_whole_bias_alarms():
    random = np.random.default_rng(0)
    values = random.normal(size=(2680, 1)) + 0.3 * random.normal(size=(2680, 3))
    for start in (1200, 1700, 2200):
        values[start : start + 10, 0] += 30
    rows = Rows(np.arange(2680) * 3600 * clock.SECOND, ("a", "b", "c"), values)
    later = Later(rows.take(slice(1000, None)), [(700, 710)], 24)

    found = check(Case(rows.take(slice(1000)), [later]), Options(), 20)

    assert found.alarms == 2
    assert found.rate == pytest.approx(2 / ((1680 - 70) / 168), rel=0.01)
    assert np.mean(found.whole) > 0.8 > 0.4 > np.mean(found.half)
