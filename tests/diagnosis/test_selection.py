from itertools import combinations

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

from eigenwatch_models import ModelError
from eigenwatch_models.diagnosis.criteria import CRITERIA
from eigenwatch_models.selection import select_tags


def select(values, labels, criterion, count):
    return select_tags(values, [str(j) for j in range(values.shape[1])], labels, criterion, count)


def integral(function):
    return quad(function, -25, 25, points=[0, 2])[0]


P, Q = norm(0, 1).pdf, norm(2, 2).pdf


def chernoff(s):
    return -np.log(integral(lambda x: P(x) ** s * Q(x) ** (1 - s)))


def mean_over_rows(entropy):
    return integral(lambda x: (P(x) + Q(x)) / 2 * entropy(np.array([P(x), Q(x)]) / (P(x) + Q(x))))


# Two equally likely classes, N(0, 1) and N(2, 4): Sw = 2.5 and Sb = 1.
EXPECTED = {
    "mean_distance": lambda: (4 + 1 + 4) / 2.5,
    "j2": lambda: 1 / 2.5,
    "determinant": lambda: np.log(3.5 / 2.5),
    "trace_ratio": lambda: 1 / 2.5,
    "bhattacharyya": lambda: chernoff(0.5),
    "chernoff": lambda: max(chernoff(s) for s in (0.3, 0.35, 0.4, 0.5, 0.6)),
    "divergence": lambda: integral(lambda x: (P(x) - Q(x)) * np.log(P(x) / Q(x))),
    "shannon_entropy": lambda: mean_over_rows(lambda p: -(p * np.log2(p)).sum()),
    "quadratic_entropy": lambda: mean_over_rows(lambda p: 2 * (1 - (p**2).sum())),
}


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_criterion_equals_its_definition(criterion):
    quantiles = norm.ppf((np.arange(1000) + 0.5) / 1000)
    values = np.concatenate([quantiles, 2 + 2 * quantiles])[:, None] * 37 + 5
    found = select(values, np.repeat([0, 1], 1000), criterion, 1).values
    assert found == [pytest.approx(EXPECTED[criterion](), rel=0.01)]


@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_criterion_finds_the_informative_tags(criterion):
    labels = np.arange(600) % 3
    values = np.random.default_rng(0).standard_normal((600, 8))
    values[:, 5] += 4 * (labels == 1)
    values[:, 2] += 2 * (labels == 2)
    values[::17, 2] = np.nan
    assert select(values * np.logspace(-3, 4, 8), labels, criterion, 2).tags == ["5", "2"]


def j2(values, labels):
    within = sum(np.cov(values[labels == code].T, ddof=0) * np.mean(labels == code) for code in set(labels))
    return np.trace(np.linalg.solve(within, np.cov(values.T, ddof=0) - within))


@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_search_matches_an_exhaustive_one(count):
    values, labels = load_wine(return_X_y=True)
    best = max(combinations(range(13), count), key=lambda subset: j2(values[:, subset], labels))
    found = select(values, labels, "j2", count)
    assert sorted(map(int, found.tags)) == list(best)
    assert found.values[-1] == pytest.approx(j2(values[:, best], labels), rel=1e-4)


def test_the_search_drops_a_tag_that_was_best_only_alone():
    random, labels = np.random.default_rng(0), np.arange(1000) % 2
    shared, noise = 5 * random.standard_normal(1000), random.standard_normal((1000, 3))
    values = np.column_stack(
        [labels + noise[:, 0], shared + labels + 0.1 * noise[:, 1], shared + 0.1 * noise[:, 2]]
    )
    assert select(values, labels, "j2", 1).tags == ["0"]
    assert sorted(select(values, labels, "j2", 2).tags) == ["1", "2"]


def test_entropy_of_several_tags_agrees_with_scikit_learn():
    values, labels = load_wine(return_X_y=True)
    values = values[:, :3]
    posteriors = QuadraticDiscriminantAnalysis().fit(values, labels).predict_proba(values)
    expected = 2 * (1 - (posteriors**2).sum(axis=1).mean())
    assert select(values, labels, "quadratic_entropy", 3).values[-1] == pytest.approx(expected, rel=0.03)


def test_asking_for_more_tags_than_there_are_lists_them_all():
    found = select(*load_wine(return_X_y=True), "j2", 20)
    assert len(found.tags) == 13
    assert "only 13 usable tags" in found.warnings[0]


def test_an_unknown_criterion_is_refused_with_the_choices():
    with pytest.raises(ModelError, match=r"'j9'.*bhattacharyya"):
        select(*load_wine(return_X_y=True), "j9", 2)
