"""Write a frozen file that is missing. It never replaces one.

python -m tests.frozen.freeze set NAME...
python -m tests.frozen.freeze classifiers estimators|folds|compare...
python -m tests.frozen.freeze study NAME...
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from . import test_classifiers, test_features, test_studies
from .inputs import DATA


def set_files(name, folder):
    return {test_features.frozen_file(name): test_features.freeze(name, folder)}


def classifier_files(name, folder):
    arrays = {case: make() for case, make in test_classifiers.FILES[name].items()}
    return {DATA / "classifiers" / f"{name}.npz": arrays}


def study_files(name, folder):
    command = [sys.executable, "-m", "cochlearn.cli", "reproduce", name, "-o", folder / name]
    subprocess.run(command, check=True, cwd=folder)
    return {
        test_studies.frozen_file(name, table): test_studies.read(folder / name / f"{table}.csv")
        for table in test_studies.TABLES[name]
    }


KINDS = {
    "set": (set_files, test_features.VERSIONS),
    "classifiers": (classifier_files, test_classifiers.FILES),
    "study": (study_files, test_studies.TABLES),
}


def save(path, content):
    if path.exists():
        print(f"Kept {path}: it exists already")
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        if path.suffix == ".npz":
            np.savez_compressed(file, **content)
        else:
            content.to_csv(file, index=False, float_format="%.8g")
    print(f"Wrote {path}")


def main():
    parser = argparse.ArgumentParser(description="Write a frozen file that is missing.")
    kinds = parser.add_subparsers(dest="kind", required=True)
    for kind, (_, names) in KINDS.items():
        kinds.add_parser(kind).add_argument("names", nargs="+", choices=list(names))
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in arguments.names:
            for path, content in KINDS[arguments.kind][0](name, Path(folder)).items():
                save(path, content)


if __name__ == "__main__":
    main()
