import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from eigenwatch_models.preprocessing.kernel_map import fit_kernel_map

SAMPLES = np.random.default_rng(0).normal(size=(60, 4))


def test_with_every_row_as_basis_the_map_reproduces_the_kernel():
    mapped = fit_kernel_map(SAMPLES, 0.3, tolerance=0)(SAMPLES)
    assert_allclose(mapped @ mapped.T, rbf_kernel(SAMPLES, gamma=0.3), atol=1e-9)


def test_each_basis_sample_is_the_one_that_an_exhaustive_search_adds():
    kernel = rbf_kernel(SAMPLES, gamma=0.3)

    def summed_sin2(basis):
        return np.sum(1 - np.sum(kernel[basis] * np.linalg.solve(kernel[basis][:, basis], kernel[basis]), 0))

    basis = []
    for _ in range(8):
        basis.append(min(set(range(60)) - set(basis), key=lambda row: summed_sin2([*basis, row])))
    assert_allclose(fit_kernel_map(SAMPLES, 0.3, max_basis=8).basis, SAMPLES[basis])


def test_a_small_basis_spans_many_rows_and_repeats_add_nothing():
    samples = np.random.default_rng(0).normal(size=(100_000, 2))
    mapped = fit_kernel_map(samples)(samples)
    assert mapped.shape[1] < 50
    assert np.mean(np.sum(mapped**2, axis=1)) > 0.995
    assert len(fit_kernel_map(SAMPLES[:3].repeat(10, axis=0), tolerance=0).basis) == 3
