import csv
import zipfile
from math import nan
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cochlearn.corpora import class_labels, numeric_column, read_table, write_table
from cochlearn.corpora.formats import tables

TABLES = Path(__file__).parent / "data" / "tables"
TEXT = [
    ["001", "01", "déçu", "TRUE"],
    ["002", "1", "null", "FALSE"],
    ["003", "NA", "None", "TRUE"],
    ["004", "1e3", "nan", "FALSE"],
]
CLEAN = {"word": ["déçu", "NA"], "speaker": ["01", "1"], "vot": [12.5, -3.0]}


def test_a_table_copied_with_its_markdown_fence(put):
    table = read_table(put("a.csv", "```csv\nword,vot\npat,60\nbat,10\n```\n"))
    assert table.to_dict("list") == {"word": ["pat", "bat"], "vot": ["60", "10"]}


@pytest.mark.parametrize("path", sorted(TABLES.iterdir()), ids=lambda path: path.name)
def test_tables_as_excel_and_praat_save_them(path):
    table = read_table(path, numeric=["vot_ms"])
    assert table.columns.tolist() == ["file", "speaker", "word", "prefix", "vot_ms"]
    assert table.iloc[:, :4].to_numpy().tolist() == TEXT
    np.testing.assert_array_equal(table["vot_ms"], [12.5, 30, nan, 7.25])


@pytest.mark.parametrize(
    "text",
    [
        "Stops\n\nword,speaker,vot\ndéçu,01,12.5\n\nNA,1,-3",
        "Stops, second session\nword,speaker,vot\ndéçu,01,12.5\nNA,1,-3\n",
        "Stops, 2024;;\n;;\nword;speaker;vot\ndéçu;01;12,5\nNA;1;-3\n",
        " word , speaker , VOT \rdéçu , 01 , 12.5\rNA , 1 , −3\r",
        '"","word","speaker","vot"\n"1","déçu","01",12.5\n"2","NA","1",-3\n',
        '"word" "speaker" "vot"\n"1" "déçu" "01" 12.5\n"2" "NA" "1" -3\n',
        'word,speaker,vot\ndéçu,01,"12,5"\nNA,1,-3,,\n',
        "sep=|\nword|speaker|vot\ndéçu|01|12.5\nNA|1|-3\n",
        ",,,\n,word,speaker,vot\n,déçu,01,12.5\n,NA,1,-3\n",
    ],
)
def test_other_savings(put, text):
    assert read_table(put("t.txt", text), ["vot"]).to_dict("list") == CLEAN


def test_rows_of_different_lengths_keep_their_order(put):
    table = read_table(put("t.csv", 'a,b,c\n1\n\n2, "x,\ny",z\n3,,,,\n4,w\n'))
    assert table.to_numpy().tolist() == [["1", "", ""], ["2", "x,\ny", "z"], ["3", "", ""], ["4", "w", ""]]


def test_workbook_with_a_title(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Stops"], [], ["word", "speaker", "Vot "], ["déçu", "01", 12.5], ["NA", 1, -3], [None, ""]]:
        book.active.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert read_table(path, ["vot"]).to_dict("list") == CLEAN


def test_sampa_stress_marks_in_a_praat_table(put):
    table = read_table(put("t.tsv", 'phone\tn\n"a\t1\n@\t2\n"E\t3\n'))
    assert table["phone"].tolist() == ['"a', "@", '"E']


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("word,vot\na,12,5\nb,3,5\n", "data row 1 .* has 3 cells"),
        ('word,vot\n"a,1\nb,2\nc,3\n', "quote is not closed"),
        ("word,vot,vot\na,1,2\n", "more than one column is called 'vot'"),
        ("word,vot\na,1\nb,12 ms\n", "'12 ms' in column 'vot', data row 2, is not a number"),
        ("word,vot\na,Inf\n", "not a finite number"),
        ('word,vot\na,"1,234"\nb,980\n', "thousands"),
        ('word,vot\na,"1,23"\nb,9.5\n', "one decimal mark"),
        ("word,f0\na,1\n", "no column 'vot'; the columns are 'word', 'f0'"),
        ("PK\x03\x04 not a workbook", "not a readable .xlsx"),
    ],
)
def test_refusals_name_file_and_cause(put, text, cause):
    with pytest.raises(ValueError, match=f"t.csv: .*{cause}"):
        read_table(put("t.csv", text), ["vot"])


def test_limits(put, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="16,384 columns"):
        read_table(put("wide.csv", ",".join(map(str, range(20_000)))))
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 10_000)
    with zipfile.ZipFile(path := tmp_path / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", " " * 20_000)
    with pytest.raises(ValueError, match="unpacks to more than the limit"):
        read_table(path)


cells = st.text("ab ɪ,;|\t\n\"'=+-@(1._x", max_size=6).map(str.strip)


@given(
    st.lists(
        cells.map(lambda name: " ".join(name.split())).filter(bool), min_size=2, max_size=2, unique=True
    ),
    st.lists(st.tuples(cells, cells, st.floats(allow_infinity=False)), max_size=4),
    st.sampled_from([".csv", ".tsv", ".parquet", ".xlsx"]),
)
def test_what_is_written_reads_back_the_same(tmp_path_factory, names, rows, suffix):
    rows = [row for row in rows if row[0] or row[1]]
    frame = pd.DataFrame(rows, columns=[*names, "number"]).astype(
        dict.fromkeys(names, str) | {"number": float}
    )
    write_table(frame, path := tmp_path_factory.getbasetemp() / f"round{suffix}")
    pd.testing.assert_frame_equal(
        read_table(path, ["number"]), frame, check_exact=True, check_index_type=False
    )


def test_rows_joined_to_an_empty_table_are_written_alone(tmp_path):
    rows = pd.DataFrame({"reason": ["blank"]}, dtype=str)
    write_table(pd.concat([rows[:0], rows]), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"reason\nblank\n"


def test_formulas_stay_text_and_phones_stay_as_they_are(tmp_path):
    formulas, plain = (
        ["=1+1", "+voice", "-ing", "@SUM(A1)", "-2+3"],
        ["@", "@U", "@:", "-", "=", "-1.5", "'em"],
    )
    frame = pd.DataFrame({"=label": formulas + plain})
    write_table(frame, tmp_path / "t.csv")
    written = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines())]
    assert written == ["'=label", *("'" + each for each in formulas), *plain]
    write_table(frame, tmp_path / "t.xlsx")
    column = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in column] == [
        (v, "s") for v in ["=label", *formulas, *plain]
    ]


def test_a_bad_name_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"t\.xls: .*\.xlsx"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "t.xls")
    assert not list(tmp_path.iterdir())


def test_numeric_column_takes_numbers_or_text():
    table = pd.DataFrame(
        {"a": pd.array([1, None], "Int64"), "b": ["1,5", None], "c": [2.5, "NA"], "d": ["1,210.5", "?"]},
        index=[7, 3],
    )
    for name, first in zip("ABCD", [1, 1.5, 2.5, 1210.5], strict=True):
        pd.testing.assert_series_equal(
            numeric_column(table, name), pd.Series([first, nan], [7, 3], name=name.lower())
        )


@pytest.mark.parametrize(
    ("labels", "classes", "warning"),
    [
        (["true", "True ", "true", "pseudo", None], ["true", "true", "true", "pseudo", ""], "taken as one"),
        (["no", "No", "no", "yes"], ["no", "no", "no", "yes"], "taken as one"),
        (["non word", "nonword", "nonword"], ["nonword"] * 3, "taken as one"),
        (["s", "S", "e:", "E:", "ts", "tS"], ["s", "S", "e:", "E:", "ts", "tS"], "kept apart"),
    ],
)
def test_class_labels(labels, classes, warning):
    with pytest.warns(UserWarning, match=warning):
        assert class_labels(pd.DataFrame({"Label": labels}), "label").tolist() == classes
