"""ARPAbet phones and their stress digits."""

from collections.abc import Sequence

Pronunciation = tuple[str, ...]

VOWELS = ("AA", "AE", "AH", "AO", "AW", "AY", "EH", "ER", "EY", "IH", "IY", "OW", "OY", "UH", "UW")
CONSONANTS = (*"BDFGKLMNPRSTVWYZ", "CH", "DH", "HH", "JH", "NG", "SH", "TH", "ZH")


def unmarked(phones: Pronunciation) -> Pronunciation:
    """Without stress digits."""
    return tuple(phone.rstrip("012") for phone in phones)


def _vowels(phones: Pronunciation) -> Pronunciation:
    return tuple(phone for phone in phones if phone[:2] in VOWELS)


def _has_vowels(entry: Pronunciation, vowels: Pronunciation) -> bool:
    """The two reduced vowels count as one, since dictionaries write either."""
    return len(_vowels(entry)) == len(vowels) and all(
        theirs[:2] == ours or (theirs in ("AH0", "IH0") and ours in ("AH", "IH"))
        for theirs, ours in zip(_vowels(entry), vowels, strict=True)
    )


def with_stress(phones: Pronunciation, entries: Sequence[Pronunciation]) -> Pronunciation:
    """`phones` with the digits of the first entry that has the same sounds, or else the same vowels.

    There are none if such entries differ in their primary stress, as the noun and the verb *import* do,
    since the acoustic model cannot hear which was said.
    """
    same = [entry for entry in entries if unmarked(entry) == phones]
    same = same or [entry for entry in entries if _has_vowels(entry, _vowels(phones))]
    if len({tuple(vowel.endswith("1") for vowel in _vowels(entry)) for entry in same}) != 1:
        return phones
    digits = (vowel[2:] for vowel in _vowels(same[0]))
    return tuple(phone + next(digits) if phone in VOWELS else phone for phone in phones)
