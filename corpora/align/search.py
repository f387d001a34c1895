"""The two passes of pocketsphinx: one places the words, and one their phones."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .grammar import Slot, arcs, vocabulary
from .phones import CONSONANTS, VOWELS, Pronunciation, unmarked

_QUICK = {"beam": 1e-80, "pbeam": 1e-80, "wbeam": 1e-60}
# With compallsen a frame's score is relative to the best of all the model's states, which noise lowers too.
_THOROUGH = {"beam": 1e-300, "pbeam": 1e-300, "wbeam": 1e-300, "compallsen": True}


class Segment(NamedTuple):
    """A word, a pause or some other sound."""

    word: str  # empty unless it is a word
    phones: Pronunciation  # empty for a pause
    edges: list[int]  # the frames at which its phones start and the last one ends
    score: int  # the logarithm of its likelihood, in tenths of a nat

    @property
    def frames(self) -> int:
        """Its length."""
        return self.edges[-1] - self.edges[0]


def pocketsphinx() -> ModuleType:
    """Import pocketsphinx, or say how to install it."""
    try:
        import pocketsphinx
    except ModuleNotFoundError:
        remedy = 'install the extra with pip install ".[align]"'
        raise ValueError(f"aligning needs pocketsphinx: {remedy}") from None
    return pocketsphinx


@cache
def _decoder(thorough: bool) -> Any:
    """One of each kind for each process. It starts with no words, so that it loads quickly."""
    # Rescoring (bestpath) can return words too short for their phones, which fails the second pass.
    settings = _THOROUGH if thorough else _QUICK
    return pocketsphinx().Decoder(lm=None, dict=None, bestpath=False, loglevel="FATAL", **settings)


class Search:
    """Finds the likeliest path of a transcript through 16-bit audio.

    Parameters
    ----------
    pronunciations : mapping
        Those of every word.
    thorough : bool
        Prune hardly any path, and allow any run of phones at an optional slot. This is several times slower.
    """

    def __init__(self, pronunciations: Mapping[str, Sequence[Pronunciation]], thorough: bool) -> None:
        self._pronunciations, self._thorough = pronunciations, thorough
        self._meanings: dict[str, tuple[str, Pronunciation]] = {}

    def _enter(self, word: str, pronunciations: Sequence[Pronunciation]) -> str:
        """Give the decoder a word. Its name includes its phones, so that no entry can go out of date."""
        decoder, spelled = _decoder(self._thorough), [" ".join(unmarked(each)) for each in pronunciations]
        name = "|".join(["w" + word.encode().hex(), *spelled]).replace(" ", "_")
        for n, (phones, text) in enumerate(zip(pronunciations, spelled, strict=True), 1):
            variant = name if n == 1 else f"{name}({n})"
            self._meanings[variant] = word, phones
            if decoder.lookup_word(variant) is None:
                decoder.add_word(variant, text, False)
        return name

    def _expect(self, slots: Sequence[Slot], other_sounds: bool) -> None:
        words = dict.fromkeys(vocabulary(slots))
        entries = {word: self._enter(word, self._pronunciations[word]) for word in words}
        if other_sounds:
            entries |= {phone: self._enter("", [(phone,)]) for phone in (*VOWELS, *CONSONANTS)}
        sounds = [name for name in entries if name not in words]
        grammar = [(*arc[:3], entries[arc[3]]) for arc in arcs(slots, sounds)]
        decoder = _decoder(self._thorough)
        decoder.add_fsg("words", decoder.create_fsg("words", 0, len(slots), grammar))
        decoder.activate_search("words")

    @contextmanager
    def _decoding(self, pcm: NDArray[np.int16]) -> Iterator[Any]:
        """Inside the block the best path may end on any word; after it, only on the last."""
        decoder = _decoder(self._thorough)
        decoder.reinit_feat()  # or the estimate of the noise would carry over from the last utterance
        decoder.start_utt()
        try:
            decoder.process_raw(pcm.tobytes(), full_utt=True)
            yield decoder
        finally:
            decoder.end_utt()

    def opening(self, pcm: NDArray[np.int16], slots: Sequence[Slot]) -> list[tuple[str, int, int]]:
        """As many words as the audio holds, each with its first frame and the frame after its last."""
        self._expect(slots, other_sounds=False)  # or the best path might never reach a word
        with self._decoding(pcm) as decoder:
            found = [(self._meaning(s.word)[0], s.start_frame, s.end_frame + 1) for s in decoder.seg() or ()]
        return [span for span in found if span[0]]

    def path(self, pcm: NDArray[np.int16], slots: Sequence[Slot]) -> list[Segment]:
        """The segments of the whole transcript. Empty if no path reaches its end."""
        try:
            self._expect(slots, other_sounds=self._thorough)
            with self._decoding(pcm) as decoder:
                pass
            if not any(decoder.seg() or ()):
                return []
            decoder.set_alignment()
            with self._decoding(pcm):
                pass
        except RuntimeError:
            _decoder.cache_clear()
            return []
        path = [
            Segment(
                *self._meaning(each.name), [*(p.start for p in each), each.start + each.duration], each.score
            )
            for each in decoder.get_alignment()
        ]
        return path if not slots or any(each.word for each in path) else []

    def _meaning(self, entry: str) -> tuple[str, Pronunciation]:
        return self._meanings.get(entry, ("", ()))
