"""The Berlin database of emotional speech, with its phoneticians' segments and ratings of stress.

These are up to four takes for each speaker and emotion, of those whose phone and syllable labels agree.
"""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ...formats.textgrid import write_textgrid
from ...tiers import Interval, Tier
from ..declaration import DataSet, Files
from ..writing import copy_as_flac

_HOME = "speech/emodb"
_TABLES = ("words", "syllables", "stops", "tokens")
# Every take of a sentence labels the same number of syllables, with a stub for one that was swallowed.
_SENTENCES = {
    "a01": "der Lap-pen liegt auf dem Eis-schrank",
    "a02": "das will sie am Mitt-woch ab-ge-ben",
    "a04": "heu-te A-bend könn-te ich es ihm sa-gen",
    "a05": "das schwar-ze Blatt Pa-pier be-fin-det sich da o-ben ne-ben dem Holz-stück",
    "a07": "in sie-ben Stun-den wird es so-weit sein",
    "b01": "was sind denn das für Tü-ten die da un-ter dem Tisch ste-hen",
    "b02": "sie ha-ben es ge-ra-de hoch-ge-tra-gen und jetzt ge-hen sie wie-der run-ter",
    "b03": "an den Wo-chen-en-den bin ich jetzt im-mer nach Hau-se ge-fah-ren und ha-be Ag-nes be-sucht",
    "b09": "ich will das e-ben weg-brin-gen und dann mit Karl was trin-ken gehen",
    "b10": "die wird auf dem Platz sein wo wir sie im-mer hin-le-gen",
}
_EMOTIONS = {
    "W": "anger",
    "L": "boredom",
    "E": "disgust",
    "A": "fear",
    "F": "happiness",
    "T": "sadness",
    "N": "neutral",
}
_WOMEN = ("08", "09", "13", "14", "16")
_PROMINENT = 1.5  # our cut of the ratings, which run from 0 to 3
_ENDS = (".", "(")  # of the sentence, and of a stretch before a pause
_STOPS = tuple("ptkbdg")
_VOWELS = tuple("aeiouyAEIOUY@69")

_Row = dict[str, object]


class _Word(NamedTuple):
    span: Interval
    syllables: list[Interval]
    ratings: list[float]


def _marks(file: Path) -> list[tuple[float, str]]:
    """The times and texts of an xlabel file. Unusually, each time is the start of what it labels."""
    body = file.read_text("latin-1").split("\n#")[1]
    return [
        (float(time), text) for time, text in re.findall(r"^ *([\d.]+) +-?\d+ ?(.*)$", body, re.MULTILINE)
    ]


def _intervals(marks: list[tuple[float, str]]) -> list[Interval]:
    pairs = pairwise(marks)
    return [Interval(start, end, text) for (start, text), (end, _) in pairs if not text.startswith(_ENDS)]


def _segments(file: Path) -> list[Interval]:
    """Narrow SAMPA. A stop is `t` (or `_t`, with no visible start), then a burst `!t` and perhaps `tasp`."""
    marks = ((time, re.split(r"[\s+-]", text)[0]) for time, text in _marks(file))
    # Marks of voice quality start with + or -, and so leave no symbol; one lacks its sign, one is misspelt.
    return _intervals(
        [(time, text.replace("dsap", "dasp")) for time, text in marks if text not in ("", "hoe")]
    )


def _continues(last: Interval, segment: Interval) -> bool:
    """Whether two segments are parts of one stop. A second burst starts another."""
    if last.end != segment.start:
        return False
    after_closure = last.label.lstrip("_") in _STOPS
    return segment.label.endswith("asp") or (segment.label.startswith("!") and after_closure)


def _phones(segments: list[Interval]) -> list[list[Interval]]:
    """The segments of each phone: one, or the parts of a stop."""
    phones = [segments[:1]]
    for last, segment in pairwise(segments):
        if _continues(last, segment):
            phones[-1].append(segment)
        else:
            phones.append([segment])
    return phones


def _symbol(phone: list[Interval]) -> str:
    return phone[0].label.lstrip("_!").removesuffix("asp")


def _words(file: Path, sentence: str) -> Iterator[_Word]:
    rated = iter(_intervals(_marks(file)))
    for word in _SENTENCES[sentence].split():
        own = list(islice(rated, word.count("-") + 1))
        syllables = [Interval(start, end, text.split()[0]) for start, end, text in own]
        ratings = [float(text.split()[1]) for _, _, text in own]
        yield _Word(Interval(own[0].start, own[-1].end, word.replace("-", "")), syllables, ratings)


def _stop_rows(phones: list[list[Interval]], words: list[_Word]) -> Iterator[_Row]:
    """The stops that have a burst and run into a vowel. A row spans both."""
    for stop, (vowel, *_) in pairwise(phones):
        burst = next((part.start for part in stop if part.label.startswith("!")), None)
        if burst is None or not vowel.label.startswith(_VOWELS) or vowel.start != stop[-1].end:
            continue
        symbol = _symbol(stop)
        yield {
            "start": stop[0].start,
            "end": vowel.end,
            "label": symbol,
            "voicing": "voiced" if symbol in "bdg" else "voiceless",
            "word": next((word.span.label for word in words if word.span.start <= burst < word.span.end), ""),
            "vowel": vowel.label,
            "closure_start": stop[0].start if stop[0].label == symbol else None,
            "burst": burst,
            "vowel_onset": vowel.start,
            "release_to_vowel_ms": round(1000 * (vowel.start - burst), 1),
            "aspiration_labelled": int(stop[-1].label.endswith("asp")),
        }


def _rating(span: Interval, rating: float) -> _Row:
    return {"start": span.start, "end": span.end, "label": int(rating >= _PROMINENT), "prominence": rating}


def _write_take(files: Files, take: str, home: Path) -> dict[str, list[_Row]]:
    """Write a take's audio and TextGrid. Returns its rows of each table."""
    path, sentence, emotion = f"audio/{take}.flac", take[2:5], _EMOTIONS[take[5]]
    duration = copy_as_flac(files[f"{take}.wav"], home / path)
    segments = _segments(files[f"lablaut/{take}xx.lablaut"])
    phones, words = _phones(segments), list(_words(files[f"labsilb/{take}.labsilb"], sentence))
    rated = [pair for word in words for pair in zip(word.syllables, word.ratings, strict=True)]
    tiers = {
        "words": [word.span for word in words],
        "phones": [Interval(phone[0].start, phone[-1].end, _symbol(phone)) for phone in phones],
        "segments": segments,
        "syllables": [syllable for syllable, _ in rated],
        "prominence": [syllable._replace(label=str(rating)) for syllable, rating in rated],
    }
    grid = [Tier(name, intervals, end=duration) for name, intervals in tiers.items()]
    write_textgrid(grid, (home / path).with_suffix(".TextGrid"))

    rows: dict[str, list[_Row]] = {name: [] for name in _TABLES}
    for word in words:
        written = {"word": word.span.label}
        rows["words"].append(
            _rating(word.span, max(word.ratings)) | written | {"n_syllables": len(word.ratings)}
        )
        for position, (syllable, rating) in enumerate(zip(word.syllables, word.ratings, strict=True), 1):
            where = {"syllable": syllable.label, **written, "position": position}
            rows["syllables"].append(_rating(syllable, rating) | where)
    rows["stops"] += _stop_rows(phones, words)
    sex, text = "f" if take[:2] in _WOMEN else "m", _SENTENCES[sentence].replace("-", "")
    rows["tokens"].append({"label": emotion, "sex": sex, "text": text, "n_phones": len(phones)})
    recording = {"path": path, "speaker": f"s{take[:2]}"}
    return {
        name: [recording | row | {"sentence": sentence, "emotion": emotion} for row in own]
        for name, own in rows.items()
    }


def _listening_test(file: Path) -> pd.DataFrame:
    """The percentages of listeners who recognised each take's emotion, and who found it natural."""
    lines = re.findall(r"(\w{7})\.wav\D+(\d+),(\d+)\D+(\d+),(\d+)", file.read_text("latin-1"))
    rows = [(f"audio/{take}.flac", float(f"{a}.{b}"), float(f"{c}.{d}")) for take, a, b, c, d in lines]
    return pd.DataFrame(rows, columns=["path", "pct_recognised", "pct_natural"])


def _build(files: Files, folder: Path, run: Run) -> None:
    takes = [_write_take(files, name[:-4], folder / _HOME) for name in files if name.endswith(".wav")]
    tables = {name: pd.DataFrame(row for take in takes for row in take[name]) for name in _TABLES}
    tables["tokens"] = tables["tokens"].drop(columns="emotion").merge(_listening_test(files["erkennung.txt"]))
    for name, table in tables.items():
        write_table(table.round(5), folder / _HOME / f"{name}.csv")


SET = DataSet(
    content="234 German sentences in 7 acted emotions, 10 speakers, with hand-marked phones and rated stress",
    credit="Berlin EmoDB (Burkhardt, Paeschke, Rolfes, Sendlmeier & Weiss 2005)",
    licence="CC0, as audEERING's release states, which does not list the phone and syllable files",
    origin="mirrors",
    outputs=tuple(f"{_HOME}/{name}.csv" for name in _TABLES),
    command="compare {file} --label label --hold-out speaker --hold-out word -o results/emodb",
    build=_build,
)
