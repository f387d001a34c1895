from pathlib import Path

import pytest

from cochlearn.corpora import Tier, find_tier, is_silence, read_tiers
from cochlearn.corpora.formats.labels import read_transcript

LABELS = Path(__file__).parent / "data" / "labels"
EXPECTED = [(0, 0.1, "sil"), (0.1, 0.25, "m"), (0.25, 0.4, "ih"), (0.4, 0.7, "s")]


@pytest.mark.parametrize(
    "name", ["audacity_style.txt", "htk_style.lab", "timit_style.PHN", "xwaves_style.lab"]
)
def test_label_files(name):
    assert find_tier(read_tiers(LABELS / name), "phones").intervals == EXPECTED
    assert read_transcript(LABELS / name) is None


def test_transcripts(put):
    assert read_transcript(LABELS / "transcript_only.lab") == "it was a mistake"
    assert read_transcript(put("SA1.TXT", "0 46797 She had it.\n")) == "She had it."
    assert read_transcript(put("digits.lab", "3 5 7\n")) == "3 5 7"
    with pytest.raises(ValueError, match=r"transcript_only\.lab.*cochlearn align"):
        read_tiers(LABELS / "transcript_only.lab")


def test_timit_words_come_with_the_phones_at_the_rate_given(put):
    put("a.WRD", "0 4000 she\n")
    tiers = read_tiers(put("a.PHN", "0 2000 sh\n2000 4000 iy\n"), 8000)
    assert find_tier(tiers, "words").intervals == [(0, 0.5, "she")]
    assert find_tier(tiers, "phones").intervals[1] == (0.25, 0.5, "iy")


def test_htk_scores_and_words(put):
    tiers = read_tiers(
        put("a.lab", "0 1000000 sh -81.5 she\n1000000 2000000 iy -70.1\n2000000 3000000 sp -1\n")
    )
    assert find_tier(tiers, "words").intervals == [(0, 0.2, "she")]
    assert [each.label for each in find_tier(tiers, "phones").intervals] == ["sh", "iy", "sp"]


def test_audacity_with_decimal_commas_and_spaces(put):
    assert read_tiers(put("a.txt", "0,5\t1,25\tice cream\r\n"))[0].intervals == [(0.5, 1.25, "ice cream")]


def test_a_bad_line_is_named(put):
    with pytest.raises(ValueError, match=r"a\.lab: line 3"):
        read_tiers(put("a.lab", "0 100 a\n100 200 b\n200 c\n"))


def test_tier_names():
    tiers = [Tier(name, []) for name in ("ORT", "MAU", "B - word", "A - Words", "vot", "vot")]
    assert find_tier(tiers, "phones") is tiers[1]
    assert find_tier(tiers, "words") is find_tier(tiers, "words", "C") is tiers[0]
    assert find_tier(tiers, "words", "a") is tiers[3]
    assert find_tier(tiers, "B - word") is tiers[2]
    assert find_tier(tiers, "6") is tiers[5]
    with pytest.raises(ValueError, match="several tiers"):
        find_tier(tiers, "vot")
    with pytest.raises(ValueError, match="no tier 'tones'; the tiers are 'ORT'"):
        find_tier(tiers, "tones")


def test_silence():
    assert all(map(is_silence, ["", " ", "sil", "SIL", "sp", "h#", "pau", "<p:>", "<eps>"]))
    assert not any(map(is_silence, ["spn", "<unk>", "silence", "s", "@", "?"]))
