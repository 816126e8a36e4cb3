"""Each method and textbook limit against an independent reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats
from sklearn.decomposition import PCA

from eigenwatch_models import Options, fit
from eigenwatch_models.limits import density_limit, jackson_mudholkar_limit
from tests.models.plants import names, simulate


def features(model, values):
    return model.scaler.standardise(values) @ model.detector.weights["t2"]


def test_pca_equals_scikit_learn():
    training, new = simulate(300), simulate(50, seed=1)
    model = fit(training, names(8), Options(components=3, limits="theory"))
    pca = PCA(3).fit(stats.zscore(training, ddof=1))
    scaled = stats.zmap(new, training, ddof=1)
    scores = pca.transform(scaled)
    t2 = np.sum(scores**2 / pca.explained_variance_, axis=1)
    spe = np.sum((scaled - pca.inverse_transform(scores)) ** 2, axis=1)
    assert_allclose(model.score(new).statistics, np.column_stack([t2, spe]), rtol=1e-8)
    assert model.card["variance_explained"] == pytest.approx(pca.explained_variance_ratio_.sum())


def test_pca_picks_the_components_that_explain_nine_tenths():
    training = simulate(500, 30)
    reference = PCA(0.9, svd_solver="full").fit(stats.zscore(training))
    assert fit(training, names(30)).card["components"] == reference.n_components_


def test_a_broken_relation_shows_in_spe_alone():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    model = fit(np.column_stack([x, x + 0.1 * rng.normal(size=500)]), ["x", "y"])
    t2, spe = model.score([[1.0, -1.0]]).statistics[0]
    assert t2 < model.limits["t2"]
    assert spe > model.limits["spe"]


def test_lags_see_a_jump_that_stays_inside_the_normal_range():
    training = simulate(2000, memory=0.98)
    jump = training[[1000, 1001, 1002, 200]]
    static, dynamic = (fit(training, names(8), Options("sfa", lags=lags)) for lags in (0, 1))
    assert not static.score(jump).exceeded.any()
    assert dynamic.score(jump).exceeded.tolist() == [False, False, False, True]


def test_sfa_equals_the_generalised_eigenproblem():
    training = simulate(600, memory=0.9) + simulate(600, seed=5)[:, ::-1]
    model = fit(training, names(8), Options("sfa", components=3, limits="theory"))
    steps = np.diff(training, axis=0)
    _, directions = linalg.eigh(steps.T @ steps, np.cov(training.T))
    squares = ((training - training.mean(axis=0)) @ directions) ** 2
    expected = np.column_stack([squares[:, :3].sum(axis=1), squares[:, 3:].sum(axis=1)])
    assert_allclose(model.score(training).statistics, expected, rtol=1e-8)
    assert model.limits["spe"] == pytest.approx(stats.chi2.isf(0.01, 5))


def test_sfa_finds_wiskotts_slow_signal_despite_a_duplicated_tag():
    time = np.linspace(0, 2 * np.pi, 1000)
    x1, x2 = np.sin(time) + np.cos(11 * time) ** 2, np.cos(11 * time)
    expanded = np.column_stack([x1, x2, x1 * x2, x1**2, x2**2, x1])
    model = fit(expanded, names(6), Options("sfa", components=1, limits="theory"))
    assert abs(np.corrcoef(features(model, expanded)[:, 0], np.sin(time))[0, 1]) > 0.999


def test_ica_unmixes_known_sources():
    rng = np.random.default_rng(0)
    sources = np.column_stack([rng.laplace(size=3000), rng.uniform(size=3000), rng.exponential(size=3000)])
    mixed = sources @ np.array([[1, 0.5, 0.3], [2, -3, 1], [0.4, 0.8, -1]])
    model = fit(mixed, names(3), Options("ica", components=3, limits="theory"))
    match = np.abs(np.corrcoef(sources.T, features(model, mixed).T)[:3, 3:])
    assert (match.max(axis=1) > 0.99).all()
    assert not any("converge" in warning for warning in model.card["warnings"])


def test_ica_splits_the_mahalanobis_distance_and_rebuilds_by_least_squares():
    training = simulate(500)
    model = fit(training, names(8), Options("ica", components=3, limits="theory"))
    scaled = stats.zscore(training, ddof=1)
    t2, spe, ie2 = model.score(training).statistics.T
    assert_allclose(t2 + ie2, np.sum(scaled * np.linalg.solve(np.cov(scaled.T), scaled.T).T, axis=1))
    dominant = features(model, training)
    assert_allclose(spe, np.sum((scaled - dominant @ np.linalg.lstsq(dominant, scaled)[0]) ** 2, axis=1))


def test_ica_reports_when_it_does_not_converge(monkeypatch):
    monkeypatch.setattr("eigenwatch_models.methods.ica.MAX_ITERATIONS", 2)
    card = fit(simulate(300), names(8), Options("ica")).card
    assert any("did not converge" in warning for warning in card["warnings"])


@pytest.mark.parametrize("variances", [[1.0, 0.7, 0.5, 0.2], [1.0] + [0.03] * 100], ids=["even", "uneven"])
def test_the_spe_limit_is_near_the_simulated_quantile(variances):
    spe = np.random.default_rng(0).chisquare(1, size=(20_000, len(variances))) @ variances
    limit = jackson_mudholkar_limit(np.array(variances), 0.05)
    assert limit == pytest.approx(np.quantile(spe, 0.95), rel=0.05)


def test_the_density_limit_agrees_with_scipy():
    statistic = np.random.default_rng(0).chisquare(4, size=400)
    density = stats.gaussian_kde(statistic, bw_method=1.06 * 400**-0.2)
    assert density.integrate_box_1d(density_limit(statistic, 0.01), np.inf) == pytest.approx(0.01)
