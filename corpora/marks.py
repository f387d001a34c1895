"""The labels with which corpora and aligners mark pauses, noises and other things that are not speech."""

import re
from functools import lru_cache

_PAUSES = frozenset(["", "sil", "sp", "pau", "h#", "epi", "#", "_", "!sil", "<p:>", "<p>", "<s>", "</s>"])
_EVENTS = (
    "sil silence pause eps noise vocnoise spoken_noise vocalized-noise laugh laughter breath cough lipsmack "
    "music inaudible unintelligible bracketed cutoff exclude iver b_trans e_trans"
)
_SHORT_EVENTS = "sp sl lg ns cg br ls usb nib"  # in square brackets these would be phones
_MARK = re.compile(
    rf"""(?i: [<{{\[(]+ (?:{"|".join(_EVENTS.split())}) (?:[-_ ].*)? [>}}\])]+
            | [<{{] (?:{"|".join(_SHORT_EVENTS.split())}) [>}}] )
        | <(?!UNK>) [A-Z][A-Z_]{{2,}}+ (?:[- =].*)? >  # Buckeye: <UNKNOWN>, <HES-um>
        | \{{ [A-Z][A-Z_]++ \}}                        # FAVE: {{LG}}""",
    re.VERBOSE,
)
_STRESSED_ARPABET = re.compile("[AEIOU][A-Z][012]")

# These are marks only on some tiers: "noise" is also a word, "@" a vowel, "br" a cluster and "*" a class.
_AMONG_WORDS = frozenset(["+", "*", "@", "@@", "vocnoise"])
_PHONE_MARKS = "+ * spn nsn noise vocnoise laugh iver iver-laugh unknown exclude b_trans e_trans dummy"
_AMONG_PHONES = frozenset(_PHONE_MARKS.split())
_IN_FAVE = frozenset(["lg", "ns", "cg", "br", "ls"])
_IN_SPPAS = {"tokensalign": {"dummy", "gb"}, "phonalign": {"@@", "gb", "lg"}}


@lru_cache(maxsize=2**16)
def is_silence(label: str) -> bool:
    """Whether a label marks a pause or a noise. ``spn`` and ``<unk>`` do not: they mark an unknown word.

    Parameters
    ----------
    label : str
        An interval's text.

    Returns
    -------
    bool
        True for a blank, ``sil``, ``sp``, ``<p:>``, ``{LG}``, ``<IVER>``, ``[laughter]`` and their like.

    Examples
    --------
    >>> is_silence("sil"), is_silence("{LG}"), is_silence("spn"), is_silence("{")
    (True, True, False, False)
    """
    label = label.strip()
    return label.lower() in _PAUSES or (len(label) < 200 and bool(_MARK.fullmatch(label)))


def marks_among(labels: set[str], role: str, name: str) -> set[str]:
    """Those of a tier's labels that are not speech. `name` is the tier's, folded and without its speaker."""
    marks = {"words": _AMONG_WORDS, "phones": _AMONG_PHONES}.get(role, frozenset())
    marks |= _IN_SPPAS.get(name, set())
    if role == "phones" and any(map(_STRESSED_ARPABET.fullmatch, labels)):
        marks |= _IN_FAVE
    return {label for label in labels if is_silence(label) or label.strip().lower() in marks}
