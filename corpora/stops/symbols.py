"""Which labels are stops, in ARPAbet, the IPA and SAMPA, and which mark a part of one."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass

_ARPABET_VOWEL = re.compile(r"(A[AEHOWXY]|E[HRY]|I[HXY]|O[WY]|U[HWX])R?[012]?", re.IGNORECASE)
_ARPABET_FRICATIVES = {"CH", "DH", "F", "JH", "S", "SH", "TH", "V", "Z", "ZH"}
_ARPABET_SONORANTS = {"DX", "EL", "EM", "EN", "HH", "L", "M", "N", "NG", "R", "W", "Y"}
_STOPS = "pbtdʈɖcɟkgɡqɢɓɗʄɠ"
_FRICATIVES = "fvszʃʒʂʐɕʑçxχɣθðɸβɬʦʧʤ"
_SAMPA_FRICATIVES = "SZTDCXGBK"
_SONORANTS = "aeiouyɑɐɒæɛɜɝəɚɪɨɔøœʊʉʌɯɤʏmnŋɲɳɱlɫɭʎrɹɾɻʀjwʋɥh@{AEIOUYVQ"
_CLOSURE = re.compile(r"(.+?)(-closure|cl|\u031a|_\})", re.IGNORECASE)

CLOSURE, RELEASE = "-closure", "-release"
NOISE = "-noise"
"""A release that no voicing follows."""
UNRELEASED = "-unreleased"
SPLIT_TIER, PREVOICING_TIER = "split-stops", "prevoicing"


def _letters(label: str) -> str:
    """A symbol without stress, length and diacritics, or a suffix such as `_h` or Kaldi's `_B`."""
    label = unicodedata.normalize("NFD", label.partition("_")[0]).replace("c\u0327", "ç").replace("J\\", "ɟ")
    letters = (each for each in label if unicodedata.category(each) in ("Ll", "Lu", "Lo") or each in "@{")
    return "".join(letters)


def closed_by(label: str) -> str | None:
    """The stop whose closure this label marks, as in `T-closure`, TIMIT's `tcl` and the IPA's `t̚`."""
    match = _CLOSURE.fullmatch(label)
    return match[1] if match else None


def releases(label: str, stop: str) -> bool:
    """Whether a label that follows the closure of `stop` marks its release."""
    return label.endswith((RELEASE, NOISE)) or _letters(label).lower() == _letters(stop).lower()


@dataclass(frozen=True)
class Alphabet:
    """The symbols of one tier. `T` is a stop in ARPAbet and a fricative in SAMPA, so the tier decides."""

    arpabet: bool
    named: Collection[str] = ()  # the user's stops, in place of the known ones

    @classmethod
    def of(cls, labels: Iterable[str], named: Collection[str] = ()) -> "Alphabet":
        """ARPAbet has vowels such as `AH0`, or else no small letters and nothing else of SAMPA's."""
        symbols = {label.partition("_")[0] for label in labels}
        vowels = [each for each in symbols if _ARPABET_VOWEL.fullmatch(each) and not each.istitle()]
        vowels = [each for each in vowels if each.isupper() or each.islower()]
        other = any(re.fullmatch(r"[a-z@{0-9]:?|.*[^\x00-\x7f].*", each) for each in symbols)
        ipa = not all(map(str.isascii, symbols))
        return cls((bool(vowels) and not ipa) or not other, named)

    def _manner(self, label: str) -> str:
        if self.arpabet:
            symbol = label.partition("_")[0].upper()
            if symbol in _ARPABET_FRICATIVES:
                return "fricative"
            if symbol in _ARPABET_SONORANTS or _ARPABET_VOWEL.fullmatch(symbol):
                return "sonorant"
            return "stop" if symbol in set("PBTDKG") else ""
        letters = _letters(label)
        if re.fullmatch(rf"[{_STOPS}]{{1,2}}[hɦ]?|[mnŋ][{_STOPS}]", letters):
            return "stop"
        if re.fullmatch(rf"[{_STOPS}]?[{_FRICATIVES}{_SAMPA_FRICATIVES}]+", letters):
            return "fricative"  # or an affricate
        return "sonorant" if re.fullmatch(rf"[{_SONORANTS}]{{1,3}}", letters) else ""

    def is_stop(self, label: str) -> bool:
        """Whether it is one to split."""
        return label in self.named if self.named else self._manner(label) == "stop"

    def is_any_stop(self, label: str) -> bool:
        """Whether it is a stop, though perhaps not one to split."""
        return self.is_stop(label) or self._manner(label) == "stop"

    def is_obstruent(self, label: str) -> bool:
        """Whether voicing cannot be expected in it."""
        return self.is_any_stop(label) or self._manner(label) == "fricative"

    def is_no_stop(self, label: str) -> bool:
        """Whether it is known to be something else."""
        return not self.is_stop(label) and self._manner(label) in ("fricative", "sonorant")
