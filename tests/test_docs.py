"""The commands and examples in the manual run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import soundfile

import cochlearn as package

ROOT = Path(__file__).parents[1]


def follow(page, folder):
    """Run a page's `sh` and `python` blocks. Installing is left out: it is how these tests got here."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)
    assert blocks
    for language, code in blocks:
        code = re.sub(r"(?m)^python3 -m venv .* && \.venv/bin/(pytest.*)?", "", code)
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stderr


def test_readme(tmp_path):
    follow("README.md", tmp_path)
    assert "synthetic" in (tmp_path / "results/prefix/report.html").read_text("utf-8")


def test_tutorial_and_the_pages_that_use_its_corpus(tmp_path):
    for page in "tutorial", "features", "auditory", "extending", "sequence", "formants", "noise", "stimuli":
        follow(f"docs/{page}.md", tmp_path)
    summary = pd.read_csv(tmp_path / "results/summary.csv")
    assert len(summary) == 4
    assert "This data is synthetic" in (tmp_path / "results/report.html").read_text("utf-8")
    assert (summary["auc"] > 0.7).all()
    assert len(pd.read_csv(tmp_path / "predictions.csv")) >= 195

    # From transcripts alone, the synthesiser's own closures and VOTs come back.
    truth = pd.read_csv(tmp_path / "corpus/tokens.csv").query("repetition == 1")
    means = truth.groupby("label")[["closure_ms", "vot_ms"]].mean().T.to_numpy()
    segments = pd.read_csv(tmp_path / "study/segments.csv", index_col="segment")
    found = segments.loc[["closure", "VOT"], ["mean_pseudo", "mean_true"]]
    assert found.to_numpy() == pytest.approx(means, abs=3)
    assert len(pd.read_csv(tmp_path / "measures.csv")) >= 195
    for report in "study", "results":
        assert "5: T-release" in (tmp_path / report / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_an_ear_a_set_and_a_classifier_are_a_file_each(tmp_path, cochlearn, babble):
    copy = tmp_path / "source/cochlearn"
    for folder in [
        "auditory",
        "classifiers",
        "cli",
        "corpora",
        "evaluation",
        "features",
        "pipeline",
        "reports",
        "runtime",
        "benchmarks",
    ]:
        shutil.copytree(Path(package.__path__[0], folder), copy / folder)
    (copy / "__init__.py").touch()
    blocks = re.findall(
        r"^```python\n(.*?)^```", (ROOT / "docs/extending.md").read_text("utf-8"), re.M | re.S
    )
    for name, code in {
        "auditory/ears/linear": blocks[1],
        "features/sets/peak": blocks[1],
        "classifiers/lda": blocks[2],
    }.items():
        (copy / f"{name}.py").write_text(code)
    catalogue = copy / "classifiers/catalogue.py"
    catalogue.write_text(catalogue.read_text().replace('"rvm": ', '"lda": "lda:LDA", "rvm": '))
    for n in range(10):
        soundfile.write(tmp_path / f"{'ab'[n % 2]}_{n}.wav", babble(0.6, seed=n), 16000)

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(copy.parent)}}
    assert all(name in cochlearn("compare", "--help", **options).stdout for name in ("linear", "peak", "lda"))
    arguments = [
        "compare",
        ".",
        "--names",
        "{label}_*",
        "--label",
        "label",
        "-f",
        "peak@linear",
        "-c",
        "lda",
        "-o",
        "source/out",
    ]
    assert (done := cochlearn(*arguments, **options)).returncode == 0, done.stderr
    page = (tmp_path / "source/out/report.html").read_text("utf-8")
    assert all(words in page for words in ("without hair cells", "greatest value", "shared one covariance"))
