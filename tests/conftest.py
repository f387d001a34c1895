import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that COCHLEARN_DATA names."""
    if not os.environ.get("COCHLEARN_DATA"):
        pytest.skip("COCHLEARN_DATA is not set")
    return Path(os.environ["COCHLEARN_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COCHLEARN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def cochlearn(tmp_path_factory):
    """Run the command in a process of its own."""
    home = tmp_path_factory.mktemp("home")

    def run(*arguments, cwd=home, **options):
        command = [sys.executable, "-m", "cochlearn.cli", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=cwd, **options)

    return run
