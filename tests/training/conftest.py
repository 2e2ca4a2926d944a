import importlib

import pytest
from threadpoolctl import threadpool_limits

from tests.training.harness import ModelHarness


@pytest.fixture
def harness(tmp_path):
    return ModelHarness(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def single_thread():
    """On inputs this small, threads that busy-wait for a core cost more time than they save."""
    for library in ("lightgbm", "torch", "xgboost"):  # the limit applies only to loaded libraries
        importlib.import_module(library)
    with threadpool_limits(1):
        yield
