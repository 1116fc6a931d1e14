import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mirror():
    """The folder of real corpora. Tests that use it skip without one."""
    if not os.environ.get("STURDY_DATA_MIRROR"):
        pytest.skip("STURDY_DATA_MIRROR is not set")
    return Path(os.environ["STURDY_DATA_MIRROR"]).resolve()
