"""The first four phones of mis- and dis- words in read sentences of LibriSpeech and CMU ARCTIC.

The classes are model-labelled, and no phonetician has checked them: a prefix is true if removing it leaves a
word of roughly the opposite meaning. Doubtful words, such as "disappear", are in neither list.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ....runtime.options import Run
from ....runtime.tables import write_table
from ..aligned import NEEDS, align, spoken
from ..declaration import DataSet, Files

_TABLE = "speech/prefix.csv"
_CORPUS = "misdis_read"
_TRUE = (
    "disabilities disadvantage disagreement disburdened discoloured discomfort disengaged dishonoured "
    "disillusionment disinclined disincorporated dislike disloyal disown dispassionate displeasure "
    "disquietude distaste distrust distrustful distrusting disunited disuse misadventure mischance "
    "misconduct misfortune misfortunes misgovernment misinformation misled misunderstanding"
)
_PSEUDO = (
    "discern discipline discourse discover discovered discoverers discovering discovery discreet discreetly "
    "discuss discussed discussion disdainful disguise disgust disgusted dismay dismayed dismiss dismissal "
    "dismissed disparage dispatch dispatched dispensation dispense dispersed display displayed displaying "
    "disposal dispose disposed disposes disposing disposition dispositions dispute dissembled dissent "
    "dissented dissenters distance distant distinct distinction distinctive distinctly distinguish "
    "distinguishes distorted distortion distress distressed district districts disturb disturbance "
    "disturbing mischief mistake mistaken"
)
_WORDS = {*_TRUE.split(), *_PSEUDO.split()}
_DURATIONS = ("c1_ms", "v_ms", "s_ms", "next_ms")


def _tokens(recording: Path) -> Iterator[dict[str, object]]:
    speaker, every = recording.parent.name, spoken(recording, "phones")
    for word in (word for word in spoken(recording, "words") if word.label in _WORDS):
        phones = [phone for phone in every if word.start <= phone.start < word.end]
        digits = [phone.label[-1] for phone in phones if phone.label[-1].isdigit()]
        durations = (round(1000 * (phone.end - phone.start)) for phone in phones[:4])
        yield {
            "path": f"{_CORPUS}/{speaker}/{recording.name}",
            "start": round(phones[0].start, 5),
            "end": round(phones[3].end, 5),
            "speaker": speaker,
            "word": word.label,
            "prefix": word.label[:3],
            # As in the prefix study, a voiceless stop follows and the second syllable has the stress.
            "paper_like": int(phones[3].label in ("P", "T", "K") and digits[1:2] == ["1"]),
            **dict(zip(_DURATIONS, durations, strict=True)),
            "label": "true" if word.label in _TRUE.split() else "pseudo",
        }


def _build(files: Files, folder: Path, run: Run) -> None:
    recordings = align(files, folder / "speech" / _CORPUS, run, Path(__file__).with_suffix(".dict"))
    write_table(pd.DataFrame(row for each in recordings for row in _tokens(each)), folder / _TABLE)


SET = DataSet(
    content=f"188 mis- and dis- words, model-labelled as true or pseudo prefixes, 42 speakers; {NEEDS}",
    credit="LibriSpeech (Panayotov, Chen, Povey & Khudanpur 2015); CMU ARCTIC (Kominek & Black 2003)",
    licence="CC BY 4.0; ARCTIC is free for any purpose",
    origin="mirrors",
    outputs=(_TABLE,),
    command="reproduce prefix --data {file}",
    build=_build,
)
