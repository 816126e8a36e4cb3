import numpy as np
import pytest
from numpy.testing import assert_allclose

from eigenwatch_models import fit
from eigenwatch_models.preprocessing.imputer import Gaussian
from tests.models.plants import names, only_mode, simulate, with_holes


def test_estimates_equal_the_textbook_conditional_mean():
    values = simulate(600, 20)
    covariance = np.cov(values.T)
    holed = with_holes(values - values.mean(axis=0), 0.3)
    holed[::3] = np.where(np.arange(20) < 6, np.nan, 1.5)  # many rows that share one pattern
    filled = holed.copy()
    list(Gaussian(covariance).fill(filled))
    for row, estimate in zip(holed, filled, strict=True):
        seen = ~np.isnan(row)
        expected = covariance[:, seen] @ np.linalg.solve(covariance[np.ix_(seen, seen)], row[seen])
        assert_allclose(estimate, expected, atol=1e-9)


def test_training_recovers_the_relations_when_no_row_is_complete():
    values = simulate(2000)
    holed = with_holes(values, 0.15)
    holed[np.arange(2000), np.arange(2000) % 8] = np.nan
    learnt = np.linalg.eigvalsh(only_mode(fit(holed, names(8))).statistics.gaussian.covariance)
    assert_allclose(learnt, np.linalg.eigvalsh(np.corrcoef(values.T)), rtol=0.2)


def test_a_tag_that_was_missing_whenever_it_was_high_is_not_learnt_too_low():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    y = x + 0.2 * rng.normal(size=1000)
    model = fit(np.column_stack([x, np.where(x > 1, np.nan, y)]), ["x", "y"])
    assert model.explain([[2.0, np.nan]]).expected[0, 1] == pytest.approx(2.0, abs=0.1)
