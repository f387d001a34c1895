import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cochlearn.corpora import Interval, Tier, read_textgrid, write_textgrid
from cochlearn.corpora.formats import textgrid

GRIDS = Path(__file__).parent / "data" / "textgrid"
PRAAT = json.loads((GRIDS / "expected.json").read_text("utf-8"))  # as Praat 6.1.38 reads them
HEADER = '"ooTextFile" "TextGrid" 0 1 <exists> '

texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\r"), max_size=8) | st.text(
    '"\n !=<[1]\\ɪ😀', max_size=8
)


@st.composite
def grids(draw):
    tiers = []
    # Praat spoils its own chronological files if a name has a line break.
    for name in draw(st.lists(texts.map(lambda name: name.replace("\n", "")), min_size=1, max_size=3)):
        times = sorted(draw(st.sets(st.floats(-100, 1e4, allow_subnormal=False), min_size=2, max_size=8)))
        points = draw(st.booleans())
        spans = zip(times, times if points else times[1:], strict=False)
        intervals = [Interval(a, b, draw(texts)) for a, b in spans if draw(st.integers(0, 3))]
        tiers.append(Tier(name, intervals, "point" if points else "interval", times[0], times[-1]))
    return tiers


def labelled(tiers):
    return [(tier.name, tier.kind, [each for each in tier.intervals if each.label]) for tier in tiers]


@pytest.mark.filterwarnings("ignore:.*points at the same time")
@pytest.mark.parametrize("name", PRAAT)
def test_reads_what_praat_reads(name):
    if PRAAT[name] is None:
        with pytest.raises(ValueError, match=name):
            read_textgrid(GRIDS / name)
    else:
        tiers = read_textgrid(GRIDS / name)
        assert [[t.name, t.kind, [list(each) for each in t.intervals]] for t in tiers] == PRAAT[name]


@given(grids())
def test_round_trip_through_every_form_that_praat_saves(tmp_path_factory, tiers):
    praat = pytest.importorskip("parselmouth").praat
    path = tmp_path_factory.getbasetemp() / "round.TextGrid"
    write_textgrid(tiers, path)
    assert labelled(read_textgrid(path)) == labelled(tiers)
    grid = praat.call("Read from file", str(path))
    for form in ("text", "short text", "binary", "chronological text"):
        praat.call(grid, f"Save as {form} file", str(path))
        assert labelled(read_textgrid(path)) == labelled(tiers), form


def test_an_interval_of_no_length_does_not_cost_praat_its_neighbour(tmp_path):
    praat = pytest.importorskip("parselmouth").praat
    tier = Tier("t", [Interval(0, 0, "burst"), Interval(0, 1, "vowel")])
    write_textgrid([tier], path := tmp_path / "a.TextGrid")
    assert read_textgrid(path)[0].intervals == tier.intervals
    assert praat.call(praat.call("Read from file", str(path)), "Get label of interval", 1, 1) == "vowel"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('1 "IntervalTier" "t" 0 1 1  0 .5 "a"  .5 1 "b"', "more tiers or intervals"),
        ('1 "IntervalTier" "t" 0 1 1  0 1 "a', "no closing quote"),
        ('1 "IntervalTier" "t" 0 1 1  0 0,5 "a"', "in place of a number"),
        ('1 "IntervalTier" "t" 0 1 1  0 1e999 "a"', "not a finite"),
        ('1 "IntervalTier" "t" 0 1 2000000000', "limit"),
        ("2000000000", "limit"),
        ("-1", "in place of a size"),
    ],
)
def test_refusals_name_file_and_cause(put, body, cause):
    with pytest.raises(ValueError, match=f"bad.TextGrid: .*{cause}"):
        read_textgrid(put("bad.TextGrid", HEADER + body))


def test_the_limit_counts_all_tiers(monkeypatch):
    monkeypatch.setattr(textgrid, "MAX_INTERVALS", 8)
    for name in ("long_ascii", "binary_ascii", "chronological"):
        with pytest.raises(ValueError, match="limit"):
            read_textgrid(GRIDS / f"{name}.TextGrid")


@pytest.mark.filterwarnings("ignore:.*points at the same time")
def test_damaged_files_give_tiers_or_one_line(put):
    rng, outcomes = random.Random(0), set()
    for name in sorted(PRAAT) * 15:
        data = bytearray((GRIDS / name).read_bytes())
        at = rng.randrange(len(data))
        data[at : at + rng.randrange(8)] = rng.choice([b'"', b"-", b"9e999", b"!", rng.randbytes(4), b""])
        try:
            assert all(
                a <= b for t in read_textgrid(put("f.TextGrid", bytes(data))) for a, b, _ in t.intervals
            )
            outcomes.add("read")
        except ValueError as error:
            assert "f.TextGrid" in str(error) and "\n" not in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_other_tools_grids_agree_with_praat(data, tmp_path):
    praat = pytest.importorskip("parselmouth").praat
    paths = sorted((data / "speech" / "textgrid_samples").rglob("*.TextGrid"))
    assert len(paths) == 8
    for path in paths:
        grid = praat.call("Read from file", str(path))
        for n, tier in enumerate(read_textgrid(path), 1):
            queries = [f"Get {what} of interval" for what in ("start time", "end time", "label")]
            count = praat.call(grid, "Get number of intervals", n)
            assert tier.intervals == [
                tuple(praat.call(grid, q, n, i + 1) for q in queries) for i in range(count)
            ]
