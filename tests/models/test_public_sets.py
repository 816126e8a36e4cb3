"""What the default method must reach on public plant data, counted as the scorecard counts."""

import pytest

from benchmarks.scorecard.cases import read_sets
from benchmarks.scorecard.detection import tally
from benchmarks.scorecard.detectors import own_methods


@pytest.fixture(scope="module")
def sets(plant_data):
    return read_sets(plant_data)


@pytest.mark.parametrize(
    ("name", "most_false_alarms", "least"),
    [
        ("tep", 0.015, {"detection": 0.967, "faults caught": 18}),
        ("skab", 0.2, {"f1": 0.8}),
        ("batadal", 0.02, {"detection": 0.75, "faults caught": 7}),
        ("petrobras", 0.1, {"detection": 0.5, "faults caught": 1}),
    ],
)
def test_auto_reaches_its_targets(sets, name, most_false_alarms, least):
    counts = tally(own_methods()["auto"], sets[name])
    reached = {"detection": counts.detection, "f1": counts.f1, "faults caught": len(counts.delays)}
    assert counts.false_alarms <= most_false_alarms
    for figure, target in least.items():
        assert reached[figure] >= target
