import numpy as np
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from eigenwatch_models import Options, fit
from eigenwatch_models.smoothing import Smoother
from tests.models.plants import names, simulate


def test_smoothing_equals_scipys_filter_and_skips_unscorable_rows():
    statistics = np.random.default_rng(0).chisquare(3, size=(300, 2))
    statistics[[0, 40, 41]] = np.nan
    scored = ~np.isnan(statistics[:, 0])
    smoother = Smoother(half_life=1, start=np.zeros(2), ceiling=np.full(2, 100.0))
    smoothed, level = smoother.smooth(statistics, smoother.start, None)
    expected = lfilter([0.5], [1, -0.5], statistics[scored], axis=0)
    assert_allclose(smoothed[scored], expected)
    assert_allclose(level, expected[-1])
    assert np.isnan(smoothed[~scored]).all()


def test_smoothing_sees_a_small_lasting_bias_more_often():
    training, biased = simulate(3000), simulate(2000, seed=1)
    biased[:, 0] += 0.9
    plain, smoothed = (fit(training, names(8), Options(smoothing=half_life)) for half_life in (None, 10))
    assert smoothed.score(biased).exceeded.mean() > 3 * plain.score(biased).exceeded.mean()


def test_a_long_huge_fault_is_forgotten_within_six_half_lives():
    model = fit(simulate(3000), names(8), Options(smoothing=5))
    stream = simulate(600, seed=1)
    stream[:500, 0] += 1e4
    exceeded = model.score(stream).exceeded
    assert exceeded[:500].all()
    assert exceeded[530:].mean() < 0.1
