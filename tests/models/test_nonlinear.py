"""The methods with a feature step, on normal regions that are curved."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer, PolynomialFeatures

from eigenwatch_models import ModelError, Options, fit
from tests.models.plants import names, options_for, simulate, with_holes


def loop(rows, seed=0):
    """Four tags on a closed curve with an empty middle. No straight line relates any of them."""
    rng = np.random.default_rng(seed)
    angle = np.cumsum(rng.normal(0, 0.5, size=rows))
    curve = np.column_stack([np.cos(angle), np.sin(angle), np.cos(2 * angle), np.sin(2 * angle)])
    return curve + 0.03 * rng.normal(size=curve.shape)


@pytest.fixture(scope="module", params=["sfa-quadratic", "kpca"])
def options(request):
    return options_for(request.param)


@pytest.fixture(scope="module")
def model(options):
    return fit(loop(2000), names(4), options)


def test_kpca_with_every_row_as_basis_equals_scikit_learn():
    training, new = np.split(np.random.default_rng(0).normal(size=(100, 8)), [60])
    model = fit(training, names(8), Options("kpca", components=4, limits="theory"))
    assert model.card["basis_size"] == 60
    gamma, scaled, later = (
        model.card["gamma"],
        *(stats.zmap(each, training, ddof=1) for each in (training, new)),
    )
    reference = KernelPCA(4, kernel="rbf", gamma=gamma).fit(scaled)
    scores = reference.transform(later)
    kernel = rbf_kernel(np.vstack([scaled, later]), scaled, gamma=gamma)
    centred = 1 - 2 * kernel[60:].mean(axis=1) + KernelCenterer().fit(kernel[:60]).K_fit_all_
    expected = [np.sum(59 * scores**2 / reference.eigenvalues_, axis=1), centred - np.sum(scores**2, axis=1)]
    assert_allclose(model.score(new).statistics.T, expected, rtol=1e-6)


def test_quadratic_sfa_equals_the_eigenproblem_of_all_monomials():
    training = simulate(600, 4, memory=0.9) + simulate(600, 4, seed=5)[:, ::-1]
    model = fit(training, names(4), Options("sfa", 3, limits="theory", expansion="quadratic"))
    monomials = stats.zscore(PolynomialFeatures(2, include_bias=False).fit_transform(stats.zscore(training)))
    steps = np.diff(monomials, axis=0)
    speeds, directions = linalg.eigh(steps.T @ steps / len(steps), np.cov(monomials.T))
    squares = (monomials @ directions) ** 2
    t2, spe, s2 = model.score(training).statistics.T
    assert_allclose([t2, spe], [squares[:, :3].sum(axis=1), squares[:, 3:].sum(axis=1)], rtol=1e-7)
    assert_allclose(s2[1:], np.sum((steps @ directions[:, :3]) ** 2 / speeds[:3], axis=1), rtol=1e-7)


def test_quadratic_sfa_finds_wiskotts_slow_signal_despite_a_duplicated_tag():
    time = np.linspace(0, 2 * np.pi, 1000)
    x1, x2 = np.sin(time) + np.cos(11 * time) ** 2, np.cos(11 * time)
    values = np.column_stack([x1, x2, x1])
    model = fit(values, names(3), Options("sfa", components=1, limits="theory", expansion="quadratic"))
    assert abs(np.corrcoef(model.project(values)[:, 0], np.sin(time))[0, 1]) > 0.999


def test_too_large_an_expansion_is_refused():
    with pytest.raises(ModelError, match=r"2499 columns has 2535 features.*at most 2500"):
        fit(simulate(400, 119), names(119), options_for("sfa-quadratic", lags=20))


def test_the_empty_middle_exceeds_although_pca_finds_it_ideal(model):
    middle = 0.3 * loop(200, seed=1)
    assert model.score(middle).exceeded.all()
    assert not fit(loop(2000), names(4)).score(middle).exceeded.any()


def test_a_missing_value_is_estimated_on_the_curve(model):
    new = loop(2000, seed=1)
    holed = np.where(np.arange(4) == np.arange(2000)[:, None] % 4, np.nan, new)
    assert model.score(holed).exceeded.mean() < 0.02
    assert model.score(0.3 * holed).exceeded.mean() > 0.95
    error = model.explain(holed[:200]).expected - new[:200]
    assert np.median(np.abs(error[np.isnan(holed[:200])])) < 0.1  # a linear estimate is 0.7 off


def test_a_tag_off_the_curve_gets_the_blame(model):
    new = loop(200, seed=1)
    pulled = new - 0.7 * np.sign(new) * np.eye(4)[2]  # stays within its own range
    explanation = model.explain(pulled)
    assert explanation.share[:, 2].mean() > 0.8
    assert np.median(np.abs(explanation.expected - new), axis=0).max() < 0.1


def test_gaps_in_training_do_not_fill_the_middle(options):
    model = fit(with_holes(loop(2000), 0.1), names(4), options)
    assert model.score(loop(3000, seed=1)).exceeded.mean() < 0.025
    assert model.score(0.6 * loop(200, seed=1)).exceeded.all()
