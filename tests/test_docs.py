"""The commands and examples in the manual run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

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
    for page in "tutorial", "features", "auditory":
        follow(f"docs/{page}.md", tmp_path)
    summary = pd.read_csv(tmp_path / "results/summary.csv")
    assert len(summary) == 4
    assert "This data is synthetic" in (tmp_path / "results/report.html").read_text("utf-8")
    assert (summary["auc"] > 0.7).all()
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 200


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
