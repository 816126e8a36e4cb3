"""Each method and textbook limit against an independent reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, signal, stats
from sklearn.decomposition import PCA, FactorAnalysis

from eigenwatch_models import Options, fit
from eigenwatch_models.limits.textbook import density_limit, jackson_mudholkar_limit
from tests.models.plants import names, simulate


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
    static, dynamic = (fit(training, names(8), Options("ica", lags=lags)) for lags in (0, 1))
    assert not static.score(jump).exceeded.any()
    assert dynamic.score(jump).exceeded.tolist() == [False, False, False, True]


def test_sfa_equals_the_generalised_eigenproblem():
    training = simulate(600, memory=0.9) + simulate(600, seed=5)[:, ::-1]
    model = fit(training, names(8), Options("sfa", components=3, limits="theory"))
    steps = np.diff(training, axis=0)
    speeds, directions = linalg.eigh(steps.T @ steps / len(steps), np.cov(training.T))
    squares = ((training - training.mean(axis=0)) @ directions) ** 2
    t2, spe, s2 = model.score(training).statistics.T
    assert_allclose([t2, spe], [squares[:, :3].sum(axis=1), squares[:, 3:].sum(axis=1)], rtol=1e-8)
    assert_allclose(s2[1:], np.sum((steps @ directions[:, :3]) ** 2 / speeds[:3], axis=1), rtol=1e-8)
    assert model.card["slowness"] == pytest.approx(speeds[:3])
    assert model.limits["spe"] == pytest.approx(stats.chi2.isf(0.01, 5))
    assert model.limits["s2"] == pytest.approx(3 * 600 * 598 / (599 * 596) * stats.f.isf(0.01, 3, 596))


def test_s2_tells_a_new_operating_point_from_lost_control():
    model = fit(simulate(3000, memory=0.95), names(8), Options("sfa", components=7))
    new = simulate(1000, memory=0.95, seed=1)
    moved, swinging = new + 8 * new.std(axis=0) * np.eye(8)[0], new + np.sin(2 * np.arange(1000))[:, None] * 3
    over = [(model.score(each).statistics > [*model.limits.values()]) for each in (moved, swinging)]
    assert over[0][:, :2].any(axis=1).mean() > 0.95
    assert over[0][:, 2].mean() < 0.02
    assert over[1][:, 2].mean() > 0.5


def test_sfa_of_too_many_tags_for_a_step_says_so():
    model = fit(simulate(40, 1251), names(1251), Options("sfa", limits="theory"))
    assert (list(model.limits), model.lags) == (["t2", "spe"], 0)
    assert "no room for s2" in model.card["warnings"][0]


def test_ica_unmixes_known_sources():
    rng = np.random.default_rng(0)
    sources = np.column_stack([rng.laplace(size=3000), rng.uniform(size=3000), rng.exponential(size=3000)])
    mixed = sources @ np.array([[1, 0.5, 0.3], [2, -3, 1], [0.4, 0.8, -1]])
    model = fit(mixed, names(3), Options("ica", components=3, limits="theory"))
    match = np.abs(np.corrcoef(sources.T, model.project(mixed).T)[:3, 3:])
    assert (match.max(axis=1) > 0.99).all()
    assert not any("converge" in warning for warning in model.card["warnings"])


def test_ica_splits_the_mahalanobis_distance_and_rebuilds_by_least_squares():
    training = simulate(500)
    model = fit(training, names(8), Options("ica", components=3, limits="theory"))
    scaled = stats.zscore(training, ddof=1)
    t2, spe, ie2 = model.score(training).statistics.T
    assert_allclose(t2 + ie2, np.sum(scaled * np.linalg.solve(np.cov(scaled.T), scaled.T).T, axis=1))
    dominant = model.project(training)
    assert_allclose(spe, np.sum((scaled - dominant @ np.linalg.lstsq(dominant, scaled)[0]) ** 2, axis=1))


def test_ica_finds_a_few_sources_among_many_gaussian_ones():
    rng = np.random.default_rng(1)
    sources = np.column_stack([rng.uniform(-2, 2, (10_000, 3)), rng.laplace(size=(10_000, 3))])
    mixed = np.column_stack([sources, rng.normal(size=(10_000, 24))]) @ rng.normal(size=(30, 30))
    model = fit(mixed, names(30), Options("ica", components=29, limits="theory"))
    match = np.abs(np.corrcoef(sources.T, model.project(mixed).T)[:6, 6:])
    assert (match.max(axis=1) > 0.98).all()
    assert not any("converge" in warning for warning in model.card["warnings"])


def test_ica_reports_when_it_does_not_converge(monkeypatch):
    monkeypatch.setattr("eigenwatch_models.methods.ica.MAX_ITERATIONS", 3)
    noise = np.random.default_rng(0).normal(size=(2000, 64))
    card = fit(noise, names(64), Options("ica", limits="theory")).card
    assert any("did not converge" in warning for warning in card["warnings"])


def factor_data(rows=2000):
    rng = np.random.default_rng(0)
    loadings = np.array([[0.9, 0.8, 0.7, 0.3, 0.2, 0.1, 0.5], [0.1, 0.3, 0.2, 0.8, 0.7, 0.6, -0.5]])
    return rng.normal(size=(rows, 2)) @ loadings + rng.normal(size=(rows, 7)) * np.linspace(0.3, 0.7, 7)


def test_fa_equals_scikit_learn():
    training = factor_data()
    model = fit(training, names(7), Options("fa", limits="theory"))
    scaled = stats.zscore(training)
    reference = FactorAnalysis(2, tol=1e-8, svd_method="lapack").fit(scaled)
    loadings = np.array(model.structure()["loadings"])
    assert_allclose(loadings @ loadings.T, reference.components_.T @ reference.components_, atol=1e-3)
    assert_allclose(list(model.card["communalities"].values()), 1 - reference.noise_variance_, atol=1e-3)
    distance = np.sum(scaled @ reference.get_precision() * scaled, axis=1)
    assert_allclose(model.score(training).statistics.sum(axis=1), distance, rtol=5e-3)


def test_no_turn_of_the_factors_has_a_higher_varimax_criterion():
    loadings = np.array(fit(factor_data(), names(7), Options("fa")).structure()["loadings"])
    rows = (loadings[:, 0] + 1j * loadings[:, 1]) / np.linalg.norm(loadings, axis=1)
    angles = np.linspace(-np.pi / 4, np.pi / 4, 1001)
    turned = np.exp(1j * angles)[:, None] * rows
    criterion = np.var(turned.real**2, axis=1) + np.var(turned.imag**2, axis=1)
    assert angles[criterion.argmax()] == pytest.approx(0, abs=0.002)


def test_cva_finds_the_states_of_a_known_system_and_predicts_like_its_kalman_filter():
    rng = np.random.default_rng(0)
    motion, sensors = np.array([[0.8, 0.4], [-0.4, 0.8]]), rng.normal(size=(5, 2))
    system = (motion, np.eye(2), sensors, np.zeros((5, 2)), 1)
    _, clean, states = signal.dlsim(system, rng.normal(size=(8000, 2)))
    values = clean + 0.7 * rng.normal(size=clean.shape)
    model = fit(values, names(5), Options("cva", limits="theory"))
    assert (model.card["components"], model.card["lags"]) == (2, 3)
    assert np.cos(linalg.subspace_angles(model.project(values), states)).min() > 0.95

    noise = 0.7**2 * np.eye(5)
    error = linalg.solve_discrete_are(motion.T, sensors.T, np.eye(2), noise)
    precision = np.linalg.inv(sensors @ error @ sensors.T + noise)
    gain = motion @ error @ sensors.T @ precision
    _, innovations, _ = signal.dlsim((motion - gain @ sensors, gain, -sensors, np.eye(5), 1), values)
    expected = np.sum(innovations @ precision * innovations, axis=1)
    assert np.corrcoef(model.score(values).statistics[10:, 2], expected[10:])[0, 1] > 0.99


@pytest.mark.parametrize("variances", [[1.0, 0.7, 0.5, 0.2], [1.0] + [0.03] * 100], ids=["even", "uneven"])
def test_the_spe_limit_is_near_the_simulated_quantile(variances):
    spe = np.random.default_rng(0).chisquare(1, size=(20_000, len(variances))) @ variances
    limit = jackson_mudholkar_limit(np.array(variances), 0.05)
    assert limit == pytest.approx(np.quantile(spe, 0.95), rel=0.05)


def test_the_density_limit_agrees_with_scipy():
    statistic = np.random.default_rng(0).chisquare(4, size=400)
    density = stats.gaussian_kde(statistic, bw_method=1.06 * 400**-0.2)
    assert density.integrate_box_1d(density_limit(statistic, 0.01), np.inf) == pytest.approx(0.01)


def test_a_long_batch_of_many_tags_has_the_residuals_of_an_svd():
    training, new = simulate(1000, 120), simulate(1500, 120, seed=1)
    model = fit(training, names(120), Options("pca", components=5, limits="theory"))
    mean, scale = training.mean(axis=0), training.std(axis=0, ddof=1)
    minor = np.linalg.svd((training - mean) / scale, full_matrices=False).Vh[5:]
    expected = np.sum(((new - mean) / scale @ minor.T) ** 2, axis=1)
    np.testing.assert_allclose(model.score(new).statistics[:, 1], expected, rtol=1e-8)


@pytest.mark.parametrize("noise", [1.0, 1e-2, 1e-4])
def test_pca_has_a_precise_spe_however_little_is_left_unexplained(noise):
    random = np.random.default_rng(0)
    values = random.normal(size=(2000, 3)) @ random.normal(size=(3, 40)) + noise * random.normal(
        size=(2000, 40)
    )
    scaled = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    left_out = np.linalg.svd(scaled, full_matrices=False).Vh[3:]
    model = fit(values, names(40), Options(method="pca", components=3, limits="theory"))

    spe = model.score(values).statistics[:, 1]
    assert_allclose(spe, np.sum((scaled @ left_out.T) ** 2, axis=1), rtol=1e-8)
    assert_allclose(spe[:50], [model.score([row]).statistics[0, 1] for row in values[:50]], rtol=1e-10)


def test_a_model_knows_which_batches_are_slow_to_score():
    values = simulate(600, 40)
    plain, lagged, curved = (
        fit(values, names(40), Options(limits="theory", **options))
        for options in ({"method": "pca"}, {"method": "pca", "lags": 2}, {"method": "kpca"})
    )
    holed = np.where(np.arange(40) % 2, values, np.nan)
    assert not any([plain.is_slow_on(values), plain.is_slow_on(holed), lagged.is_slow_on(values)])
    assert all(
        [plain.is_slow_on(values.repeat(50, axis=0)), lagged.is_slow_on(holed), curved.is_slow_on(values)]
    )
    assert curved.is_slow_on(values[:1])  # it may have to be explained
    assert not lagged.is_slow_on(holed[:1])
