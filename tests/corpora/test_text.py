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


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        ("мама папа дом", "cp1251"),
        ("ありがとう 学校 東京", "cp932"),
        ("妈妈 学校 声调", "gbk"),
        ("媽媽 學校 聲調", "cp950"),
        ("학교 사람 바다", "cp949"),
        ("æ ø å", "cp1252"),
        ("hùd", "cp1252"),
        ("hœd", "cp1252"),
        ("città è più", "cp1252"),
        ("ə" * 150_001, "utf-8"),
    ],
    ids=lambda value: value[:6],
)
def test_a_few_words_below_many_numbers(words, encoding):
    text = "word,vot\n" + "a,12.5\n" * 40_000 + "".join(f"{word},1\n" for word in words.split())
    assert decode(text.encode(encoding), "f") == text
