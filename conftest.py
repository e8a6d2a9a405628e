"""Settings shared by the tests and the doctests."""

import os

import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "Agg"

# A kernel compiles during its first example, so no example can have a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each folder of tests on one worker, so that its kernels compile only once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
