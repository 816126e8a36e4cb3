import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from eigenwatch_models import Options, fit
from eigenwatch_models.limits.smoother import Smoother
from eigenwatch_models.preprocessing.moving_average import average, fading_sums
from tests.models.plants import names, simulate, with_holes


def test_smoothing_equals_scipys_filter_and_skips_unscorable_rows():
    coordinates = np.random.default_rng(0).normal(size=(2000, 3))
    coordinates[[0, 40, 41]] = np.nan
    statistics = np.column_stack([np.sum(coordinates**2, axis=1), coordinates[:, 0] ** 2])
    scored = ~np.isnan(statistics[:, 0])
    smoother = Smoother(half_life=1, start=np.zeros(2), ceiling=np.full(2, 9.0), cap=np.full(2, 9.0))

    smoothed, level = smoother.smooth(statistics, np.zeros(2), None)
    roots = lfilter([0.5], [1, -0.5], np.cbrt(statistics[scored]), axis=0)
    assert_allclose(smoothed[scored], roots**3)
    assert_allclose(level, roots[-1])
    assert np.isnan(smoothed[~scored]).all()

    smoothed, _ = smoother.smooth(statistics, np.zeros(5), None, coordinates)
    averages = lfilter([0.5], [1, -0.5], coordinates[scored], axis=0)
    assert_allclose(smoothed[scored], np.column_stack([np.sum(averages**2, axis=1), roots[:, 1] ** 3]))
    assert np.isnan(smoothed[~scored]).all()


@pytest.mark.parametrize("half_life", [0.001, 0.7, 6, 10_000])
def test_an_average_stands_still_in_skipped_rows_and_restarts_at_a_break(half_life):
    rng = np.random.default_rng(1)
    values = 3 * rng.normal(size=(2, 1500)).T
    skipped, breaks = rng.random((2, 1500)) < 0.05
    keep, level, expected = 0.5 ** (1 / half_life), np.array([-1.0, 2.0]), []
    for row, skip, restart in zip(values, skipped, breaks, strict=True):
        level = 0 * level if restart else level
        level = level if skip else keep * level + (1 - keep) * row
        expected.append(level)
    average(values, half_life, np.array([-1.0, 2.0]), skipped, breaks)
    assert_allclose(values, expected, atol=1e-12)


def test_fading_sums_equal_scipys_filter_and_restart_at_a_break():
    values = np.random.default_rng(2).normal(size=(3000, 2))
    sums = fading_sums(values, 1, np.array([4.0, 6.0]), np.arange(3000) == 1000)
    assert_allclose(sums[:1000], lfilter([1], [1, -0.5], values[:1000], axis=0, zi=[[2.0, 3.0]])[0])
    assert_allclose(sums[1000:], lfilter([1], [1, -0.5], values[1000:], axis=0))


def test_a_batch_of_many_pieces_scores_as_short_batches_do():
    model = fit(simulate(1000, 40, memory=0.7), names(40))
    stream, breaks = with_holes(simulate(4000, 40, memory=0.7, seed=1), 0.001), np.arange(4000) % 300 == 0
    state, parts = None, []
    for rows in np.split(np.arange(4000), 20):
        scores = model.score(stream[rows], state, breaks[rows])
        state = scores.state
        parts.append(scores.statistics)
    whole = model.score(stream, breaks=breaks)
    assert_allclose(whole.statistics, np.concatenate(parts), rtol=1e-9)
    assert_allclose(
        model.score(stream[:9], whole.state).statistics, model.score(stream[:9], state).statistics
    )


def test_smoothing_sees_a_small_lasting_bias_more_often():
    training, biased = simulate(3000), simulate(2000, seed=1)
    biased[:, 0] += 0.9
    plain, smoothed = (
        fit(training, names(8), Options("pca", smoothing=half_life)) for half_life in (None, 10)
    )
    assert smoothed.score(biased).exceeded.mean() > 3 * plain.score(biased).exceeded.mean()


@pytest.mark.parametrize("method", ["pca", "auto"])
def test_a_long_huge_fault_is_forgotten_within_two_half_lives(method):
    model = fit(simulate(3000), names(8), Options(method, smoothing=5))
    stream = simulate(600, seed=1)
    stream[:500, 0] += 1e4
    exceeded = model.score(stream).exceeded
    assert exceeded[:500].all()
    assert not exceeded[510:520].any()
