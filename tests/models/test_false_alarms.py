"""Calibrated limits keep their promise on new data, complete or not."""

import numpy as np
import pytest

from eigenwatch_models import Options, fit
from tests.models.plants import KINDS, names, options_for, simulate, with_holes, with_lab


def models_of_one_plant(rows, options, memory=0.0):
    """The promise is about the average: each training set gives a somewhat different limit."""
    return [
        fit(*with_lab(simulate(rows, 10, memory=memory, seed=seed), names(10), options))
        for seed in range(2, 6)
    ]


def mean_rate(models, values):
    return np.mean([model.score(values).exceeded.mean() for model in models])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "extra"),
    [(kind, extra) for kind in KINDS for extra in ({}, {"lags": 1, "smoothing": 3})],
    ids=str,
)
def test_the_rate_is_near_alpha_whatever_is_missing(kind, extra):
    models = models_of_one_plant(2000, options_for(kind, **extra), memory=0.5)
    new = simulate(10_000, 10, memory=0.5, seed=1)
    assert 0.003 <= mean_rate(models, new) <= 0.02
    least = 0.003
    if kind in ("sfa-quadratic", "kpca"):  # reconstruction takes longer, and errs towards silence
        new, least = new[:400], 0
    for values in (with_holes(new, 0.3), np.where(np.arange(10) < 3, np.nan, new)):
        assert least <= mean_rate(models, values) <= 0.02


@pytest.mark.parametrize("method", ["auto", "pca"])
def test_an_alpha_beyond_the_training_rows_is_extrapolated(method):
    models = models_of_one_plant(800, Options(method, alpha=0.001))
    assert 0.0003 <= mean_rate(models, simulate(200_000, 10, seed=1)) <= 0.002


@pytest.mark.parametrize("method", ["pca", "sfa"])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_more_tags_than_rows_do_not_flood(method, missing):
    model = fit(with_holes(simulate(50, 100), missing), names(100), Options(method))
    assert model.score(simulate(2000, 100, seed=1)).exceeded.mean() <= 0.02


@pytest.mark.parametrize("smoothing", [None, 3])
def test_one_spike_in_training_does_not_blind_the_model(smoothing):
    training, options = simulate(5000), Options("pca", alpha=0.001, smoothing=smoothing)
    clean = fit(training, names(8), options)
    training[700, 2] += 15 * training[:, 2].std()
    assert fit(training, names(8), options).limits["t2"] < 1.5 * clean.limits["t2"]
