import doctest
import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

FOLDERS = ["auditory", "classifiers", "corpora", "features", "pipeline", "reports"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_public_names_and_docstring_examples(folder):
    package = importlib.import_module(f"cochlearn.{folder}")
    assert all(hasattr(package, name) for name in package.__all__)
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        assert doctest.testmod(importlib.import_module(found.name), extraglobs={"np": np}).failed == 0


@pytest.mark.parametrize("folder", ["auditory", "classifiers", "features"])
def test_a_package_with_kernels_refuses_a_bare_import(folder):
    root = Path(__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-c", f"import {folder}"], cwd=root, capture_output=True, text=True
    )
    assert f"cochlearn.{folder}" in done.stderr
