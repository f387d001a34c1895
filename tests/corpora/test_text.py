import pytest
from hypothesis import given
from hypothesis import strategies as st

from cochlearn.corpora.text import decode, read_text

IPA = st.text("ɪəʃʰˈːŋɔ\u0303ʔ\u0361é’声@?{\\ \n\tab", min_size=1)


@given(IPA, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_short_phonetic_text(text, encoding):
    assert decode(text.encode(encoding), "f") == text


@given(st.lists(st.sampled_from(["é", "déçu", "größe", "’", "@", "a", "señor"]), min_size=1).map("\n".join))
def test_short_windows_text(text):
    assert decode(text.encode("cp1252"), "f") == text


def test_refusals(put):
    with pytest.raises(ValueError, match=r"a\.txt: this is not text"):
        read_text(put("a.txt", b"\x00\x01\x81"))
    with put("big.txt", b"").open("wb") as file:
        file.truncate(2**28)
    with pytest.raises(ValueError, match=r"big\.txt: larger than the limit of 128 MB"):
        read_text(file.name)
