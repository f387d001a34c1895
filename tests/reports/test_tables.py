import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from cochlearn.reports import latex_table, markdown_table


def rendered_cells(frame, **options):
    """The cells as a Markdown parser reads them. Any markup among them fails."""
    parser = MarkdownIt().enable(["table", "strikethrough"])
    cells = [t.children for t in parser.parse(markdown_table(frame, **options)) if t.type == "inline"]
    assert {part.type for cell in cells for part in cell} <= {"text"}
    return ["".join(part.content for part in cell) for cell in cells]


def test_hostile_labels_stay_text_in_markdown(hostile):
    assert rendered_cells(pd.DataFrame({hostile[0]: hostile})) == [hostile[0], *hostile]


@given(st.text("ab1 \\`*_[]()<>|~&$!#;", min_size=1).map(str.strip).filter(bool))
def test_any_label_reads_back_from_markdown(label):
    assert rendered_cells(pd.DataFrame({"a": [label], "b": ["end"]})) == ["a", "b", label, "end"]


@pytest.mark.parametrize(
    ("name", "values", "printed"),
    [
        ("auc", [0.91249, 1.0, np.nan], ["0.912", "1.000", "–"]),
        ("auc", [1.0, 1.0], ["1.000", "1.000"]),
        ("vectors", [7.26, 140.0], ["7.3", "140.0"]),
        ("tokens", [1485.0, np.nan], ["1485", "–"]),
        ("difference", [-0.0001, 0.5], ["0.000", "0.500"]),
        ("variance", [0.00012345], ["0.000123"]),
        ("F", [np.inf, 7.31], ["inf", "7.310"]),
        ("p", [1e-9, 0.053], ["< 0.001", "0.053"]),
        ("paper p", [0.0], ["< 0.001"]),
        ("speaker", ["01", "NA", None], ["01", "NA", "–"]),
        ("holds", [True, False], ["yes", "no"]),
        ("count", pd.array([3, None], "Int64"), ["3", "–"]),
        ("word", ["two\nlines\x00"], ["two lines"]),
    ],
)
def test_printing(name, values, printed):
    assert rendered_cells(pd.DataFrame({name: values})) == [name, *printed]


def test_a_named_index_is_printed_and_formats_apply():
    frame = pd.DataFrame({"F": [7.314]}, index=pd.Index(["A"], name="simulation"))
    assert rendered_cells(frame, formats={"F": ".2f"}) == ["simulation", "F", "A", "7.31"]


def test_a_table_with_no_rows_keeps_its_header():
    assert rendered_cells(pd.DataFrame({"path": [], "reason": []})) == ["path", "reason"]


def test_latex():
    frame = pd.DataFrame({"log_loss": [-0.5, np.nan], "word": [r"\input{x}", "[a]&50%"]})
    assert [" ".join(line.split()) for line in latex_table(frame).splitlines()[1:]] == [
        r"\begin{tabular}{rl}",
        r"\toprule",
        r"log\_loss & word \\",
        r"\midrule",
        r"$-$0.500 & \textbackslash{}input\{x\} \\",
        r"-- & {[}a{]}\&50\% \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def test_latex_names_the_engine_that_ipa_needs():
    assert "XeLaTeX" in latex_table(pd.DataFrame({"phone": ["ʃ"]}))
    assert "XeLaTeX" not in latex_table(pd.DataFrame({"word": ["café"]}))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(hostile, tmp_path):
    frame = pd.DataFrame({"label": hostile[:-1], "partial η²": -0.5, "p": 1e-9})
    table = latex_table(frame, note=hostile[2])
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout
