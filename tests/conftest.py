import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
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


def _babble(seconds=2.0, fs=16000, seed=0):
    """Synthetic syllables: harmonics under 6 kHz with a moving pitch, the same sound at any rate."""
    rng = np.random.default_rng(seed)
    t = np.arange(round(seconds * fs)) / fs
    x = np.zeros(len(t))
    start = 0.1
    while start + 0.35 < seconds:
        length, f0, formant, height = rng.uniform([0.08, 140, 400, 0.3], [0.22, 220, 2000, 1])
        inside = slice(*np.searchsorted(t, [start, start + length]))
        u = t[inside] - start
        harmonics = np.arange(1, 24)[:, None]
        weights = 1 / harmonics + 1 / (1 + ((harmonics * f0 - formant) / 200) ** 2)
        wave = (weights * np.sin(2 * np.pi * harmonics * f0 * (u + u**2 / 4) + harmonics**2)).sum(0)
        x[inside] = 0.05 * height * wave * np.sin(np.pi * u / length) ** 2
        start += length + rng.uniform(0.02, 0.15)
    return x


@pytest.fixture(scope="session")
def babble():
    return _babble


@pytest.fixture
def browser_tab():
    """Open a file in a narrow Chromium tab, and fail if the page fetches anything or logs a complaint."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("google-chrome") or pytest.skip("no Chromium")
    requests, complaints = [], []
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 400, "height": 800}
        )
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))

        def open_file(path):
            tab.goto(path.as_uri())
            return tab

        yield open_file
        assert [url for url in requests if not url.startswith("data:")] == [tab.url]
        assert not complaints
