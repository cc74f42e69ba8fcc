import os
from pathlib import Path

import pytest
from hypothesis import settings

from tools.temporary_settings import use_temporary_settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Each core has its own test process, in which further threads would only wait for each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
use_temporary_settings()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The directory of public data sets and independent checks, which is outside the project."""
    path = Path(__file__).resolve().parents[2] / "shared"
    if not path.is_dir():
        pytest.skip("requires ../shared")
    return path
