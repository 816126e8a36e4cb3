"""What the detector must keep with no options, on public and simulated plants, as the scorecard counts.

The bounds are the goals of docs/benchmarks.md. Where a goal is missed, the bound only guards today's figure.
"""

import pytest

from benchmarks.scorecard import months, simulated
from benchmarks.scorecard.cases import read_set
from benchmarks.scorecard.detection import tally
from benchmarks.scorecard.detectors import own_methods
from benchmarks.scorecard.diagnosis import default_watch
from benchmarks.scorecard.service import train
from eigenwatch.demo.plant import FAULTS

slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "method", "most_false_alarms", "least"),
    [
        ("tep", "auto", 0.015, {"detection": 0.967, "faults caught": 18}),
        ("skab", "auto", 0.2, {"f1": 0.8}),
        ("batadal", "auto", 0.02, {"detection": 0.75, "faults caught": 7}),
        ("petrobras", "auto", 0.1, {"detection": 0.5, "faults caught": 1}),
        pytest.param("tep_modes", "auto", 0.025, {"detection": 0.93}, marks=slow),
        pytest.param("batadal", "sfa", 0.03, {"detection": 0.5}, marks=slow),
        pytest.param("batadal", "ica", 0.03, {"detection": 0.45}, marks=slow),  # the goal is 0.5
    ],
)
def test_short_sets(plant_data, name, method, most_false_alarms, least):
    counts = tally(own_methods()[method], read_set(plant_data, name))
    reached = {"detection": counts.detection, "f1": counts.f1, "faults caught": len(counts.delays)}
    assert counts.false_alarms <= most_false_alarms
    for figure, target in least.items():
        assert reached[figure] >= target


@slow
@pytest.mark.parametrize(
    ("name", "method", "operator", "least_caught", "most"),
    [
        ("waterworks", "auto", "attended", 0.95, {"alarms_per_week": 0.5, "share_in_alarm": 0.02}),
        # The goal is 0.7.
        ("gas_turbine_year", "auto", "attended", 0.57, {"alarms_per_week": 0.25, "share_in_alarm": 0.03}),
        ("gas_turbine_quarter", "auto", "attended", 0.6, {"alarms_per_week": 0.25, "share_in_alarm": 0.03}),
        ("waterworks", "auto", "alone", 0.85, {}),
        ("gas_turbine_year", "auto", "alone", 0.6, {}),
        ("gas_turbine_quarter", "auto", "alone", 0.5, {}),
        *(("waterworks", method, "attended", 0.7, {"share_in_alarm": 0.04}) for method in ("pca", "sfa")),
        ("waterworks", "ica", "attended", 0.62, {"share_in_alarm": 0.04}),  # the goal is 0.7
    ],
)
def test_months_in_service(plant_data, name, method, operator, least_caught, most):
    figures = months.run(plant_data, name, method, operator).figures
    assert figures.caught / len(figures.failures) >= least_caught, figures
    for figure, target in most.items():
        assert getattr(figures, figure) <= target, figures


@slow
@pytest.mark.parametrize("visits", simulated.VISITS)
def test_both_modes_are_normal_and_a_state_midway_is_not(visits):
    shares = simulated.mode_shares(train(simulated.two_modes(visits)))
    assert shares.known <= 0.05
    assert shares.midway >= 0.9


@slow
def test_the_reactor_is_quiet_for_weeks_and_its_faults_alarm_within_30_seconds():
    days = simulated.quiet_days(simulated.QUIET_DAYS)
    for seed in simulated.SEEDS:
        watch = train(simulated.reactor_history(seed))
        assert simulated.false_alarms_a_week(watch, days) <= 1
        assert max(simulated.seconds_to_alarm(watch, fault) for fault in FAULTS) <= 30


@slow
def test_a_short_bias_alarms_and_is_named(plant_data):
    assert simulated.short_biases(plant_data, default_watch(plant_data)).named >= 51
