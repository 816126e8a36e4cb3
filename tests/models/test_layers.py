"""Modes, the baseline, further levels and acceptance, on made-up plants whose truth is known."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenwatch.storage.packing import pack, unpack
from eigenwatch_models import Model, ModelError, Options, fit
from eigenwatch_models.detectors.baseline import BaselineState
from tests.models.plants import names, simulate, with_holes

TAGS = 10
SPREAD = simulate(20_000, TAGS, memory=0.7).std(axis=0)
UNIT = np.diag(SPREAD)  # a standard deviation of each tag
SECOND_MODE = 12 * UNIT[:4].sum(axis=0)
METHODS = ["auto", "pca", "sfa", "ica"]


def steady(rows, seed=1):
    return simulate(rows, TAGS, memory=0.7, seed=seed)


def in_modes(places, seed=1):
    return steady(len(places), seed) + np.outer(places, SECOND_MODE)


def seasonal(start, stop, seed=1):
    """Tags 0 and 1 swing slowly by several standard deviations, each in its own time."""
    time = np.arange(start, stop)
    return steady(len(time), seed) + 4 * np.sin(time[:, None] / [500, 700]) @ UNIT[:2]


@cache
def steady_model(method="auto"):
    return fit(steady(3000, 0), names(TAGS), Options(method))


@cache
def seasonal_model(method="auto"):
    return fit(seasonal(0, 5000, 0), names(TAGS), Options(method))


def alarms(scores):
    """The rows at which five rows' worth of severity has built up without a pause."""
    found, total = [], 0.0
    for row, severity in enumerate(scores.severity):
        if total < 5 <= (total := total + severity if severity else 0.0):
            found.append(row)
    return found


def culprit(model, values, scores, rows):
    return int(model.explain(values, rows=rows, reference=scores.reference).share.mean(axis=0).argmax())


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("visits", [1, 2, 8, 9, 12])
def test_modes_are_found_however_often_they_are_visited(visits, method):
    model = fit(in_modes(np.repeat([0, 1] * visits, 1800 // visits), 0), names(TAGS), Options(method))
    assert [mode["role"] for mode in model.card["modes"]] == ["running", "running"]
    assert set(model.card["modes"][1]["tags"]) <= set(names(4))

    places = np.repeat([0, 1, 0, 1, 0.5], 400)
    scores = model.score(in_modes(places))
    assert scores.exceeded[places != 0.5].mean() < 0.05
    assert scores.exceeded[places == 0.5].mean() > 0.9
    assert np.mean((scores.modes == scores.modes[100])[:1600] == (places[:1600] == 0)) > 0.98
    assert alarms(scores)[0] > 1600


def test_a_transition_is_normal_for_as_long_as_training_showed():
    ramp = np.linspace(0, 1, 60)
    places = np.concatenate([np.zeros(500), ramp, np.ones(500), ramp[::-1]] * 3)
    model = fit(in_modes(places, 0), names(TAGS))
    assert alarms(model.score(in_modes(places))) == []
    stuck = model.score(in_modes(np.concatenate([np.zeros(100), ramp[:30], np.full(500, 0.5)])))
    assert stuck.exceeded[-300:].all()


@pytest.mark.parametrize("method", METHODS)
def test_a_steady_unit_is_not_followed_and_a_seasonal_one_is(method):
    assert steady_model(method).card["baseline_half_life"] is None
    scores = seasonal_model(method).score(seasonal(5000, 12_000))
    assert (alarms(scores), [found for _, found in scores.drifts if found]) == ([], [])
    assert scores.exceeded.mean() < 0.03


def test_a_fresh_stream_finds_the_baseline_wherever_in_the_trained_range_it_starts():
    for start in range(0, 4000, 100):
        assert alarms(seasonal_model().score(seasonal(start, start + 60, seed=start))) == [], start
    assert alarms(seasonal_model().score(seasonal(800, 2000) + 6 * UNIT[5])) == [4]


def test_slow_change_is_drift_with_its_tag_its_size_and_its_rate():
    per_row = 2e-3 * SPREAD[6]
    values = seasonal(5000, 9000)
    values[:, 6] += per_row * np.arange(4000)
    scores = seasonal_model().score(values)
    assert alarms(scores) == []
    drifting = [bool(found) for _, found in scores.drifts]
    assert drifting == sorted(drifting)  # raised once
    (drift,) = scores.drifts[-1][1]
    assert (drift.column, drift.moved, drift.per_row) == pytest.approx((6, 4000 * per_row, per_row), rel=0.2)

    accepted = seasonal_model().accept_drift(scores.state)
    later = np.vstack(
        [seasonal(9000, 10_000, 2) + 4000 * per_row * np.eye(TAGS)[6], seasonal(10_000, 11_000, 3)]
    )
    scores = accepted.score(later, accepted.resume(seasonal_model(), scores.state))
    assert (alarms(scores), [found for _, found in scores.drifts if found]) == ([], [])


@pytest.mark.parametrize("other_fault", [0, 6])
def test_putting_a_drift_right_in_one_step_ends_its_alarms_unless_a_fault_came_with_it(other_fault):
    values = seasonal(5000, 11_000)
    values[:4000, 6] += 2e-3 * SPREAD[6] * np.arange(4000)
    values[4000:] += other_fault * UNIT[3]
    scores = seasonal_model().score(values)
    assert scores.exceeded[4010:4040].all()
    if other_fault:
        assert scores.exceeded[4100:].all()
    else:
        assert scores.exceeded[4100:].mean() < 0.03
        assert scores.drifts[-1][1] == []


@pytest.mark.parametrize(
    ("trained", "plant"), [(steady_model, steady), (seasonal_model, lambda n: seasonal(5000, 5000 + n))]
)
def test_a_step_is_never_learnt_and_a_second_one_has_its_own_level(trained, plant):
    model, values = trained(), plant(3000)
    values[200:] += 5 * UNIT[5]
    values[1000:1200] += 5 * UNIT[7]
    scores = model.score(values)
    assert scores.exceeded[210:].all()
    (raised,) = alarms(second := scores.at_depth(1))
    assert 1000 < raised < 1015
    assert second.exceeded[1300:].mean() < 0.1
    assert (
        culprit(model, values, scores, range(205, 230)),
        culprit(model, values, second, range(1005, 1030)),
    ) == (5, 7)


def test_an_alarm_ends_after_its_fault_though_the_unit_has_drifted_meanwhile():
    values = seasonal(5000, 8000)
    values[200:1500] += 8 * UNIT[5]
    assert seasonal_model().score(values).exceeded[1600:].mean() < 0.03


def test_a_tag_that_was_missing_comes_back_in_step_with_the_others():
    values = seasonal(5000, 7000)
    values[200:1200, 5] = np.nan
    assert alarms(seasonal_model().score(values)) == []


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("stood", [20, 300])
def test_what_is_accepted_is_normal_beside_what_was(method, stood):
    model, step = steady_model(method), 5 * UNIT[5]
    state = model.score(np.vstack([steady(100), steady(stood, 2) + step])).state
    accepted = Model.from_bytes(model.accept(state).to_bytes())
    assert list(accepted.card["modes"][1]["tags"]) == ["tag5"]
    assert alarms(accepted.score(np.vstack([steady(2000, 3) + step, steady(2000, 4)]))) == []
    for fault in (2 * step, step + 5 * UNIT[7], -step):
        assert accepted.score(steady(100, 5) + fault).exceeded[10:].all()


def test_there_is_nothing_to_accept_in_normal_rows():
    with pytest.raises(ModelError, match="nothing to accept"):
        steady_model().accept(steady_model().score(np.tile(steady(3000, 0).mean(axis=0), (50, 1))).state)


@pytest.mark.parametrize("size", [1, 7, 500])
def test_no_layer_depends_on_how_the_stream_is_cut(size):
    places = np.repeat([0, 1, 0, 1], 1250)
    model = fit(seasonal(0, 5000, 0) + np.outer(places, 2 * SECOND_MODE), names(TAGS))
    assert (len(model.card["modes"]), model.card["baseline_half_life"] is None) == (2, False)
    values = with_holes(seasonal(5000, 5700) + np.outer(np.arange(700) < 150, 2 * SECOND_MODE), 0.02)
    values[250:600] += 6 * UNIT[5]
    values[400:500] += 9 * UNIT[7]
    values[330:350] = np.nan
    whole, state, parts = model.score(values), None, []
    for start, stop in pairwise([*range(0, 700, size), 700]):
        parts.append(model.score(values[start:stop], state))
        state = unpack(pack(parts[-1].state), BaselineState)
    assert len(whole.stacked) == 2
    assert_array_equal(np.concatenate([part.modes for part in parts]), whole.modes)
    for depth in range(3):
        found = np.concatenate([part.at_depth(depth).statistics for part in parts])
        assert_allclose(found, whole.at_depth(depth).statistics, rtol=1e-7)
