import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """These matrices are small, and threads only get in the way of parallel test runs."""
    with threadpool_limits(1):
        yield
