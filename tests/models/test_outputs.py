"""The methods that relate process tags to quality tags."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats
from sklearn.cross_decomposition import PLSRegression

from eigenwatch_models import ModelError, Options, fit
from tests.models.plants import names, simulate, with_holes

OUTPUTS = ("purity", "density")
TAGS = [*names(8), *OUTPUTS]
NOISE = np.array([0.3, 30.0])


def plant(rows, seed=0):
    process = simulate(rows, seed=seed)
    recipe = np.random.default_rng(0).normal(size=(8, 2)) * [1, 100]
    return process, process @ recipe + NOISE * np.random.default_rng([seed, 3]).normal(size=(rows, 2))


def test_pls_equals_scikit_learn():
    (process, quality), (new, _) = plant(300), plant(50, seed=1)
    model = fit(np.hstack([process, quality]), TAGS, Options("pls", 3, limits="theory", outputs=OUTPUTS))
    reference = PLSRegression(3, tol=1e-20).fit(process, quality)
    latent = reference.transform(new)
    t2 = np.sum(latent**2 / reference.x_scores_.var(axis=0, ddof=1), axis=1)
    spe = np.sum((stats.zmap(new, process, ddof=1) - latent @ reference.x_loadings_.T) ** 2, axis=1)
    scores = model.score(new)
    assert_allclose(scores.statistics, np.column_stack([t2, spe]), rtol=1e-6)
    assert_allclose(scores.predictions, reference.predict(new), rtol=1e-6)
    assert np.mean(list(model.card["output_r2"].values())) == pytest.approx(reference.score(process, quality))


def test_pls_learns_outputs_that_are_rarely_measured_and_never_together():
    (process, quality), (new, truth) = plant(3000), plant(1000, seed=1)
    quality[np.arange(3000)[:, None] % 50 != [0, 25]] = np.nan
    model = fit(np.hstack([with_holes(process, 0.002), quality]), TAGS, Options("pls", outputs=OUTPUTS))
    assert model.card["rows"] == 3000
    assert (np.sqrt(np.mean((model.score(new).predictions - truth) ** 2, axis=0)) < 1.3 * NOISE).all()


def test_pls_with_lags_predicts_an_output_that_follows_late():
    process = simulate(500)
    values = np.column_stack([process, np.roll(process[:, 0], 2)])
    model = fit(values, [*names(8), "late"], Options("pls", lags=2, outputs=("late",)))
    assert_allclose(model.score(process).predictions[2:, 0], process[:-2, 0], atol=0.05)


def test_pls_trains_when_one_block_of_time_has_all_the_measurements():
    process, quality = plant(500)
    quality[40:] = np.nan
    model = fit(np.hstack([process, quality]), TAGS, Options("pls", outputs=OUTPUTS))
    assert model.score(plant(5000, seed=1)[0]).exceeded.mean() < 0.03


@pytest.mark.parametrize(
    ("method", "measured", "message"),
    [("pls", 0, "no values"), ("pls", 5, "values in 5 of 200 rows"), ("cca", 30, "use pls")],
)
def test_an_output_with_too_few_values_is_refused(method, measured, message):
    process, quality = plant(200)
    quality[measured:, 0] = np.nan
    with pytest.raises(ModelError, match=f"'purity'.*{message}"):
        fit(np.hstack([process, quality]), TAGS, Options(method, outputs=OUTPUTS))


def test_cca_equals_principal_angles_and_the_regression_residual():
    process, quality = (stats.zscore(each) for each in plant(400))
    values = np.hstack([process, quality])
    model = fit(values, TAGS, Options("cca", limits="theory", outputs=OUTPUTS))
    assert model.card["canonical_correlations"] == pytest.approx(
        np.cos(linalg.subspace_angles(process, quality))[::-1]
    )

    def distance(rows):
        return np.sum(rows @ np.linalg.inv(np.cov(rows.T)) * rows, axis=1)

    t2, spe, tr2 = model.score(values).statistics.T
    fitted = process @ np.linalg.lstsq(process, quality)[0]
    assert_allclose([t2, spe, t2 + tr2], [distance(fitted), distance(quality - fitted), distance(process)])
