"""What compiling the scoring loop could get wrong."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenwatch_models import Model, ModelError, Options, constants, fit
from tests.models.plants import names, only_mode, simulate, with_holes

TRAINING, STREAM = simulate(1000, memory=0.5), simulate(300, memory=0.5, seed=1)


@pytest.fixture(scope="module")
def model():
    return fit(TRAINING, names(8))


def test_a_changed_constant_reaches_the_compiled_loop(model, monkeypatch):
    before = model.score(STREAM * 1.001 + [0.8, 0, 0, 0, 0, 0, 0, 0])
    assert before.severity[before.exceeded].min() < 0.9
    monkeypatch.setattr(constants, "LEAST_SEVERITY", 0.9)
    after = model.score(STREAM * 1.001 + [0.8, 0, 0, 0, 0, 0, 0, 0])
    assert after.severity[after.exceeded].min() == 0.9


def test_threads_can_share_a_model(model):
    streams = [with_holes(simulate(12_000, memory=0.5, seed=seed), 0.05, seed) for seed in range(4)]
    fresh = Model.from_bytes(model.to_bytes())
    with ThreadPoolExecutor(4) as pool:
        for stream, scores in zip(streams, pool.map(fresh.score, streams), strict=True):
            assert_array_equal(scores.statistics, model.score(stream).statistics)


def test_a_nonlinear_model_that_has_scored_can_be_pickled():
    model = fit(TRAINING[:200], names(8), Options("kpca"))
    expected, data = model.score(STREAM).statistics, pickle.dumps(model)
    del model
    assert_allclose(pickle.loads(data).score(STREAM).statistics, expected)


def test_a_state_in_a_mode_that_the_model_lacks_is_refused(model):
    state = model.score(STREAM).state
    model.detector.levels(state)[0].head["home"] = 1
    with pytest.raises(ModelError, match="another model"):
        model.score(STREAM, state)


@pytest.mark.parametrize("tags", [8, 80])  # few missing cells are solved for by loops, and many by LAPACK
def test_missing_cells_are_scored_as_in_training(tags):
    model = fit(simulate(1000, tags), names(tags), Options("pca", limits="theory", lags=1))
    detector, stream = only_mode(model), with_holes(simulate(60, tags, seed=1), 0.35)
    samples = detector.scaler.standardise(stream)
    _, expected, _ = detector.statistics.complete(np.hstack([samples[1:], samples[:-1]]))
    scores = model.score(stream)
    assert scores.scorable.mean() > 0.9
    assert_allclose(scores.statistics[1:][scores.scorable[1:]], expected[scores.scorable[1:]], rtol=1e-8)


def test_the_culprits_expected_values_are_their_conditional_means():
    model = fit(TRAINING, names(8), Options("pca", limits="theory"))
    row = TRAINING.mean(axis=0) + [0, 40, 0, 0, -30, 0, np.nan, 0] + 0.1 * np.arange(8)
    aside, known = [1, 4, 6], [0, 2, 3, 5, 7]
    covariance, mean = np.cov(TRAINING.T), TRAINING.mean(axis=0)
    slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[np.ix_(known, aside)])
    found = model.explain(row[None])
    assert found.share[0, [1, 4]].sum() > 0.99
    assert_allclose(found.expected[0, aside], mean[aside] + (row - mean)[known] @ slopes, atol=0.01)
