"""Which words are verbs, and which of a verb's vowels is stressed."""

import re
from collections.abc import Collection, Sequence
from functools import cache

_PREFIX = re.compile("^(un|re|mis|dis|pre|out|over|under)-?")
# They have a verb's form, but after "was" they are an auxiliary, a noun or a preposition.
_NEVER = {"being", "evening", "according", "concerning", "regarding", "pending", "during"}
_ADJECTIVES = {"charming", "fascinating", "tempting", "disgusting", "relaxing", "tiring", "confusing"}
_OBJECTS = {"the", "a", "an", "my", "your", "his", "her", "its", "our", "their", "me", "him", "us", "them"}


@cache
def _is_participle(word: str, tag: str) -> bool:
    """Whether LemmInflect's lexicon has it as a present (VBG) or past (VBN) participle."""
    from lemminflect import getAllInflections, getAllLemmas

    for lemma in getAllLemmas(word, "VERB").get("VERB", ()):
        forms = getAllInflections(lemma, "VERB")
        regular = [form for form in forms.get("VBD", ()) if form.endswith("ed") or "VBN" not in forms]
        if word in forms.get(tag, ()) or (tag == "VBN" and word in regular):
            return True
    return False


def verb_fault(word: str, after: str, others: Collection[str]) -> str:
    """Why the word of "was WORDing" or "was WORD by" is not taken for a verb; empty if it is.

    A word that the lexicon lacks, such as an invented one, is a verb if the `others` show its other voice.
    """
    from lemminflect import getAllLemmas

    active = word.endswith("ing")
    known = any(_is_participle(form, "VBG" if active else "VBN") for form in (word, _PREFIX.sub("", word)))
    kinds = getAllLemmas(word)
    partner = re.sub("ing$", "ed", word) if active else re.sub("ed$", "ing", word)
    invented = not kinds and partner != word and partner in others
    if word in _NEVER or not (invented or (known and (not kinds or "VERB" in kinds))):
        return f"{word!r} is not known as a verb"
    # "Was unwilling" and "was uninteresting" are no more verbs than their stems are.
    is_adjective = "ADJ" in (kinds or getAllLemmas(_PREFIX.sub("", word))) or word in _ADJECTIVES
    if active and is_adjective and after not in _OBJECTS:
        return f"{word!r} has no object, so it may be an adjective"
    return ""


def stressed_vowel(word: str, vowels: Sequence[str]) -> int | None:
    """The position of the one vowel with primary stress, in ARPAbet or the IPA, if that is certain."""
    if any(vowel[-1] in "012" or vowel[0] in "ˈˌ" for vowel in vowels):
        primary = [n for n, vowel in enumerate(vowels) if vowel[-1] == "1" or vowel[0] == "ˈ"]
        return primary[0] if len(primary) == 1 else None
    # With no marks it is certain only in a stem of one syllable, since the endings are never stressed.
    endings = 1 if re.search("(ing|[td]ed)$", word) else 0
    return 0 if len(vowels) == 1 + endings else None
