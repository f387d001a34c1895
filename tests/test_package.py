import ast
import doctest
import graphlib
import importlib
import pkgutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from packaging.requirements import Requirement

FOLDERS = ["auditory", "classifiers", "corpora", "evaluation", "features", "pipeline", "reports", "runtime"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_public_names_and_docstring_examples(folder, tmp_path, monkeypatch):
    package = importlib.import_module(f"cochlearn.{folder}")
    assert all(hasattr(package, name) for name in getattr(package, "__all__", ()))
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for example in doctest.DocTestFinder().find(
            importlib.import_module(found.name), extraglobs={"np": np, "pd": pd}
        ):
            if example.examples:
                (own := tmp_path / example.name).mkdir()
                monkeypatch.chdir(own)
                assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("folder", ["auditory", "classifiers", "features"])
def test_a_package_with_kernels_refuses_a_bare_import(folder):
    root = Path(__file__).parents[1]
    done = subprocess.run(
        [sys.executable, "-c", f"import {folder}"], cwd=root, capture_output=True, text=True
    )
    assert f"cochlearn.{folder}" in done.stderr


FLOORS = [
    ["runtime"],
    ["reports"],
    ["auditory", "classifiers", "corpora"],
    ["features", "evaluation"],
    ["pipeline"],
    ["benchmarks"],
    ["cli"],
]


def imports():
    """Each module's imports of the others, those inside functions too."""
    root, files = Path(__file__).parents[1], {}
    for folder in (folder for floor in FLOORS for folder in floor):
        files |= {
            file.relative_to(root).with_suffix("").parts: file for file in (root / folder).rglob("*.py")
        }
    graph = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*module[: -node.level], *filter(None, (node.module or "").split(".")))
                for name in node.names:
                    places = (*base, name.name), (*base, name.name, "__init__"), base, (*base, "__init__")
                    graph[module] |= {next(place for place in places if place in files)} - {module}
    return graph


def test_imports_run_downward_and_in_no_circle():
    graph, floor = imports(), {folder: n for n, folders in enumerate(FLOORS) for folder in folders}
    graphlib.TopologicalSorter(graph).prepare()
    crossing = {(a[0], b[0]) for a, targets in graph.items() for b in targets if a[0] != b[0]}
    assert {(a, b) for a, b in crossing if floor[a] <= floor[b]} == set()


def test_help_loads_nothing_heavy():
    code = "import sys, cochlearn.cli; print({'numpy', 'numba', 'pandas', 'sklearn'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"
    )


def test_every_package_is_installed():
    root = Path(__file__).parents[1]
    listed = tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    assert {".".join(("cochlearn", *module[:-1])) for module in imports()} <= set(listed)


def test_an_intel_mac_gets_a_numba_that_has_wheels():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    numba = [each for each in map(Requirement, project["dependencies"]) if each.name == "numba"]
    for machine, allowed in {"x86_64": ["0.62.1"], "arm64": ["0.62.1", "0.63.0"]}.items():
        mac = {"sys_platform": "darwin", "platform_machine": machine}
        limits = [each.specifier for each in numba if not each.marker or each.marker.evaluate(mac)]
        assert [v for v in ("0.62.1", "0.63.0") if all(v in limit for limit in limits)] == allowed
