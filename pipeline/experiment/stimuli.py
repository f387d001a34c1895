"""Write a set of stimuli: WAV files, TextGrids and their token table."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import soundfile

from ...auditory.sound import Clip
from ...corpora import (
    Corpus,
    FatalAudioError,
    Interval,
    Selection,
    Tier,
    class_labels,
    load_corpus,
    write_textgrid,
)
from ...corpora.annotations import annotation_of
from ...corpora.columns import SPEAKER_COLUMNS, is_synthetic, usual_column
from ...corpora.recordings import file_statuses, requests
from ...features.listening import Condition, find_conditions
from ...runtime import StrPath
from ...runtime.options import Run, takes_options
from ...runtime.output import staged_folder
from ...runtime.skipped import set_aside
from ...runtime.tables import write_table
from ...runtime.types import Singles
from ...runtime.wording import cause
from ..extraction import require_one
from .pairs import plan_splices
from .splicing import Carrier, faded, read_carrier, splice

HEADROOM = 0.98
_RAMP = 0.05  # seconds in which a noise rises and falls


@dataclass(frozen=True)
class Stimuli:
    """The outcome of `stimuli`.

    Attributes
    ----------
    table : DataFrame
        A row for each file, as in tokens.csv.
    skipped : DataFrame
        The tokens that gave no stimulus, and why.

    Examples
    --------
    >>> soundfile.write("tone.wav", np.sin(np.arange(8000)) / 2, 16000)
    >>> stimuli("tone.wav", "set").table["kind"].tolist()
    ['original']
    """

    table: pd.DataFrame
    skipped: pd.DataFrame


_Item = tuple[int, dict[str, int]]
"""A host's row, and the row of the donor for each kind of stimulus that is made from it."""


def _sounds(
    carrier: Callable[[int], Carrier], number: int, item: _Item, conditions: list[Condition]
) -> Iterator[tuple[str, Carrier, str, Singles]]:
    """Each kind of stimulus of an item, in quiet and in each condition. All get the same stretch of noise."""
    row, donors = item
    host = carrier(row)
    for kind, donor in donors.items():
        made = host if kind == "original" else splice(host, carrier(donor))
        yield kind, made, "quiet", made.samples
        for condition in conditions:
            heard = condition.apply(Clip(made.samples, made.fs), number).read(0, len(made.samples))
            yield kind, made, condition.name, faded(heard, round(_RAMP * made.fs))


def _write(path: Path, made: Carrier, samples: Singles, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, made.fs, "PCM_16")
    token = Tier(
        "token", [Interval(made.first / made.fs, made.last / made.fs, text)], end=len(samples) / made.fs
    )
    write_textgrid(
        [*(tier for tier in made.tiers if tier.name != token.name), token], path.with_suffix(".TextGrid")
    )


def _described(tokens: pd.DataFrame, label: str | None) -> pd.DataFrame:
    """What the stimuli's table says of a host or a donor."""
    speaker = usual_column(tokens, *SPEAKER_COLUMNS)
    columns = {"speaker": speaker, "word": usual_column(tokens, "word")}
    table = pd.DataFrame({name: tokens[own] for name, own in columns.items() if own}, index=tokens.index)
    if label:
        table["label"] = class_labels(tokens, label, "the token table")
    return table.assign(file=[Path(path).name for path in tokens["path"]])


@takes_options
def stimuli(
    source: StrPath | pd.DataFrame | Corpus,
    output: StrPath,
    *,
    splice: StrPath | pd.DataFrame | None = None,
    conditions: str | Iterable[str] = (),
    label: str | None = None,
    seed: int = 0,
    selection: Selection,
    run: Annotated[Run, "keep_going", "progress"],
) -> Stimuli:
    """Write tokens in their sentences as stimuli for a listening experiment, at one level and never clipped.

    Parameters
    ----------
    source : path, DataFrame or Corpus
        The tokens are the stretches to be swapped, such as prefixes.
    output : path
        A folder, which gets tokens.csv, and WAV files with TextGrids for each condition.
    splice : path or DataFrame, optional
        The columns `host` and `donor` name words or recordings. Each host gets the donor's token in place of
        its own, and as a control another token of its own class. Without it, tokens are written as they are.
    conditions : str or list of str
        Such as `white:10`, `babble:0` or `room:hall.wav`. Quiet is always written too.
    label : str, optional
        The column of classes; by default `label`.
    seed : int
        For the noise.
    selection, run : optional
        The options below, as whole groups.

    Returns
    -------
    Stimuli

    Examples
    --------
    >>> soundfile.write("tone.wav", np.sin(np.arange(8000)) / 2, 16000)
    >>> stimuli("tone.wav", "set", conditions="pink:5").table["condition"].tolist()
    ['quiet', 'pink:5']
    """
    corpus = load_corpus(source, selection=selection)
    tokens = corpus.tokens.reset_index(drop=True)
    statuses = file_statuses(requests(tokens), run)
    about = _described(tokens, label or ("label" if splice is not None else usual_column(tokens, "label")))
    items: list[_Item] = [(row, {"original": row}) for row in range(len(tokens))]
    reasons = np.full(len(tokens), "", object)
    if splice is not None:
        planned, reasons = plan_splices(tokens, about["label"].tolist(), splice)
        items = [(each.host, {"spliced": each.donor, "control": each.control}) for each in planned]
    heard_in = find_conditions(conditions, seed, tokens)
    files = [*(each.file for each in heard_in), None if isinstance(splice, pd.DataFrame) else splice]
    annotations = lru_cache(8)(annotation_of)
    carrier = lru_cache(64)(lambda row: read_carrier(tokens.iloc[[row]], annotations))
    with staged_folder(
        output,
        [*corpus.inputs, *statuses, *filter(None, files)],
        job="stimuli",
        names=["tokens.csv", "skipped.csv"],
    ) as stage:
        # One gain serves the whole set, so the highest peak is found before anything is written.
        peaks = {}
        for number, item in enumerate(items):
            try:
                peaks[number] = max(
                    np.abs(sound[3]).max() for sound in _sounds(carrier, number, item, heard_in)
                )
            except ValueError as error:
                if isinstance(error, FatalAudioError) and not run.keep_going:
                    raise
                reasons[item[0]] = cause(error, tokens["path"].iloc[item[0]])
            run.progress("Splicing", number + 1, len(items))
        if not peaks:
            require_one(tokens[reasons != ""], reasons[reasons != ""])
        gain, synthetic, rows = min(1, HEADROOM / max(peaks.values())), is_synthetic(tokens), []
        for count, number in enumerate(peaks, 1):
            host, donors = items[number]
            for kind, made, condition, samples in _sounds(carrier, number, items[number], heard_in):
                donor, name = (
                    about.iloc[donors[kind]],
                    f"{'synthetic_' if synthetic else ''}{count:04d}_{kind}.wav",
                )
                path = f"{re.sub(r'[^-0-9A-Za-z_]', '_', condition)}/{name}"
                _write(stage / path, made, samples * gain, donor.get("label") or kind)
                row = {"path": path, "start": made.first / made.fs, "end": made.last / made.fs}
                row |= {
                    **about.iloc[host].drop("file"),
                    **donor.filter(["label"]),
                    "item": count,
                    "kind": kind,
                    "condition": condition,
                }
                rows.append(
                    row
                    | {
                        **about.iloc[host].filter(["label", "file"]).add_prefix("host_"),
                        **donor.filter(["word", "file"]).add_prefix("donor_"),
                    }
                )
            run.progress("Writing stimuli", count, len(peaks))
        table = pd.DataFrame(rows).assign(synthetic="yes") if synthetic else pd.DataFrame(rows)
        made = Stimuli(table, set_aside(tokens, reasons, corpus.skipped)[1])
        write_table(made.table, stage / "tokens.csv")
        write_table(made.skipped, stage / "skipped.csv")
    return made
