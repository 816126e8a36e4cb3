"""What compiling the scoring loop could get wrong."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eigenwatch_models import Model, ModelError, Options, constants, fit
from eigenwatch_models.kernel.products import padded, panels_of, project
from tests.models.plants import names, only_mode, simulate, with_holes

TRAINING, STREAM = simulate(1000, memory=0.5), simulate(300, memory=0.5, seed=1)
PROJECT = numba.njit(lambda rows, panels, product: project(rows, panels, product))


@pytest.fixture(scope="module")
def model():
    return fit(TRAINING, names(8))


def test_a_changed_constant_reaches_the_compiled_loop(model, monkeypatch):
    before = model.score(STREAM * 1.001 + [0.8, 0, 0, 0, 0, 0, 0, 0])
    assert before.severity[before.exceeded].min() < 0.9
    monkeypatch.setattr(constants, "LEAST_SEVERITY", 0.9)
    after = model.score(STREAM * 1.001 + [0.8, 0, 0, 0, 0, 0, 0, 0])
    assert after.severity[after.exceeded].min() == 0.9


def test_columns_may_lie_one_after_another_in_memory_as_in_a_data_frame():
    drifting = simulate(3000) + np.sin(np.arange(3000) / 200)[:, None] * np.linspace(-9, 9, 8)
    model = fit(drifting[:2800], names(8))
    assert model.detector.half_life
    whole = model.score(drifting[2800:])
    for cut in range(25, 38):  # so that the state keeps no row of its block, one row, and more
        rest, state = np.asfortranarray(drifting[2800 + cut :]), model.score(drifting[2800:][:cut]).state
        assert_allclose(model.score(rest, state).statistics, whole.statistics[cut:])
        assert_allclose(
            model.explain(rest, state).share, model.explain(drifting[2800:]).share[cut:], atol=1e-9
        )


@pytest.mark.parametrize("shape", [(1, 1, 1), (5, 3, 8), (6, 20, 9), (13, 156, 52), (12, 7, 0)])
def test_rows_times_panels_is_the_matrix_product(shape):
    (count, height, width), rng = shape, np.random.default_rng(0)
    rows, weights = rng.normal(size=(count, height + 2)), rng.normal(size=(height, width))
    product = np.full((count + 1, padded(width)), np.nan)
    PROJECT(rows, panels_of(weights), product[:count])
    assert_allclose(product[:count, :width], rows[:, :height] @ weights, atol=1e-12)
    assert not product[:count, width:].any()
    assert np.isnan(product[count]).all()


def test_the_reference_of_another_batch_is_refused(model):
    with pytest.raises(ModelError, match="other rows"):
        model.explain(STREAM, reference=model.score(STREAM[:10]).reference)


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


@pytest.mark.parametrize("row", [0, 1, 2])
def test_the_rows_after_a_break_are_scored_as_windows_with_missing_cells(row):
    model = fit(TRAINING, names(8), Options("pca", limits="theory", lags=3))
    detector, window = only_mode(model), np.full((1, 32), np.nan)
    window[0, : 8 * (row + 1)] = detector.scaler.standardise(STREAM)[row::-1].ravel()
    assert_allclose(
        model.score(STREAM).statistics[row], detector.statistics.complete(window)[1][0], rtol=1e-8
    )


def test_the_culprits_expected_values_are_their_conditional_means():
    model = fit(TRAINING, names(8), Options("pca", limits="theory"))
    row = TRAINING.mean(axis=0) + [0, 40, 0, 0, -30, 0, np.nan, 0] + 0.1 * np.arange(8)
    aside, known = [1, 4, 6], [0, 2, 3, 5, 7]
    covariance, mean = np.cov(TRAINING.T), TRAINING.mean(axis=0)
    slopes = np.linalg.solve(covariance[np.ix_(known, known)], covariance[np.ix_(known, aside)])
    found = model.explain(row[None])
    assert found.share[0, [1, 4]].sum() > 0.99
    assert_allclose(found.expected[0, aside], mean[aside] + (row - mean)[known] @ slopes, atol=0.01)
