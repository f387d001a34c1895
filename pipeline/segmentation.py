"""`segment`: TextGrids in which each stop is a closure and a release, to correct in Praat."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from math import isnan
from pathlib import Path
from typing import Annotated

import pandas as pd

from ..corpora import Corpus, Recording, Selection, Tier, find_annotation, load_corpus, write_textgrid
from ..corpora.recordings import Request, file_statuses, requests, visit_recordings
from ..corpora.stops.phones import Phone
from ..corpora.stops.split import NoPhones, Owner, Splitting, by_owner, owners, wanted_phones
from ..runtime import StrPath
from ..runtime.options import Run, listed, takes_options
from ..runtime.output import job_for, staged_folder
from ..runtime.skipped import set_aside
from ..runtime.tables import write_table
from .extraction import source_folders

_PLACE = ["path", "start", "end", "channel", "speaker", "phone"]
_MEASURES = ["burst", "closure_ms", "vot_ms"]
_CERTAINTIES = ["certainty", "burst_certainty", "voicing_certainty"]


@dataclass(frozen=True)
class Segmentation:
    """The outcome of `segment`.

    Attributes
    ----------
    stops : DataFrame
        A row for each stop that was split, the least certain first. `annotation` is its new TextGrid.
    skipped : DataFrame
        Each stop that has no burst, and each token whose phones could not be read, with the `reason`.
    textgrids : list of Path

    Examples
    --------
    >>> len(Segmentation(pd.DataFrame(), pd.DataFrame(), []).stops)
    0
    """

    stops: pd.DataFrame
    skipped: pd.DataFrame
    textgrids: list[Path]


@dataclass
class _Found:
    """What came of one channel of one recording."""

    tiers: list[Tier] = field(default_factory=list)  # those that it had
    added: list[Tier] = field(default_factory=list)
    stops: list[dict] = field(default_factory=list)
    faults: dict[int, str] = field(default_factory=dict)  # by row of the token table


def _row(phone: Phone, rough: Phone) -> dict:
    row = {"start": rough.start, "end": rough.end, "phone": phone.label, "reason": phone.fault}
    if not (stop := phone.stop):
        return row
    closure, release = phone.segments
    voicing = release.end if isnan(stop.prevoicing) else stop.prevoicing
    certainties = stop.burst_certainty * stop.voicing_certainty, stop.burst_certainty, stop.voicing_certainty
    return row | {
        "burst": release.start,
        "closure_ms": round(1000 * (closure.end - closure.start), 1),
        "vot_ms": None if isnan(stop.vot) else round(1000 * (voicing - release.start), 1),
        **{name: round(value, 3) for name, value in zip(_CERTAINTIES, certainties, strict=True)},
    }


def _segment(how: Splitting, audio: Recording, request: Request, owned: list[Owner]) -> _Found:
    found = _Found()
    for positions, phones in by_owner(request.path, owned, how.stops):
        if isinstance(phones, NoPhones):
            found.faults |= {request.rows[position]: phones.reason for position in positions}
            continue
        numbers = sorted({n for k in positions for n in wanted_phones(phones, request.times[k], how)})
        phones.split(audio, numbers)
        own = {"path": request.path, "speaker": phones.tier.speaker or owned[positions[0]][1]}
        own |= {"channel": request.channel} if request.channel else {}
        found.stops += [
            own | _row(phones[n], phones.rough[n]) for n in numbers if phones[n].stop or phones[n].fault
        ]
        found.tiers, found.added = [*map(_recognisable, phones.annotation)], found.added + phones.tiers()
    return found


def _names(paths: list[str], source: object) -> dict[str, str]:
    """A TextGrid for each recording, in folders like the source's, so that `--annotations` finds it."""
    is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)
    root = os.path.commonpath(
        [*map(os.path.dirname, paths), *([os.path.abspath(str(source))] if is_folder else [])]
    )
    return {path: os.path.splitext(os.path.relpath(path, root))[0] + ".TextGrid" for path in paths}


def _recognisable(tier: Tier) -> Tier:
    """A TextGrid has only the name to tell what a label file's tier holds, or whose an ELAN tier is."""
    if tier.name and not tier.participant:
        return tier
    role = tier.role if tier.name else "phones"
    return replace(tier, name=f"{tier.speaker} - {role}" if tier.speaker else role)


def _write(folder: Path, grids: dict[str, _Found], stops: pd.DataFrame, skipped: pd.DataFrame) -> None:
    for name, found in grids.items():
        added = {tier.name: tier for tier in found.added}
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_textgrid(
            [*(tier for tier in found.tiers if tier.name not in added), *added.values()], folder / name
        )
    write_table(stops, folder / "stops.csv")
    if len(skipped):
        write_table(skipped, folder / "skipped.csv")


@takes_options
def segment(
    source: StrPath | pd.DataFrame | Corpus,
    output: StrPath,
    *,
    selection: Selection,
    run: Annotated[Run, "jobs", "keep_going", "progress"],
) -> Segmentation:
    """Split each stop of the tokens into closure and release, and write the result to correct in Praat.

    Each TextGrid has the recording's own tiers, and then `split-stops` and `prevoicing`. What such tiers
    already hold is kept. Beside them are `stops.csv` and, if need be, `skipped.csv`.

    Parameters
    ----------
    source : path, DataFrame or Corpus
        A folder, a token table or one recording, with a tier of phones.
    output : path
        A folder. A TextGrid that is yours, or that you have corrected, is never replaced.
    selection, run : optional
        The options below, as whole groups.

    Returns
    -------
    Segmentation

    Examples
    --------
    >>> from cochlearn.corpora import synthetic_prefix
    >>> table = synthetic_prefix.write("corpus", speakers=1, repetitions=1)
    >>> segment("corpus", "split", match="^mist", jobs=1).stops["phone"].unique().tolist()
    ['t']
    """
    how = Splitting(listed(selection.stops), selection.phones)
    if not selection.given.keys() & {"tier", "match", "words", "phones"}:
        selection = replace(selection, tier="phones")  # every speaker's
    corpus = load_corpus(source, selection=selection.unsplit())
    wanted, owned = requests(corpus.tokens), owners(corpus.tokens)
    statuses, names = file_statuses(wanted, run), _names([each.path for each in wanted], source)
    inputs = [*corpus.inputs, *names, *source_folders(source, selection)]
    inputs += filter(None, (owned[each.rows[0]][0] or find_annotation(each.path) for each in wanted))
    job = job_for("segment", source if isinstance(source, str | os.PathLike) else wanted[0].path, output)
    jobs = [(request, [owned[row] for row in request.rows]) for request in wanted]
    grids: dict[str, _Found] = {}
    rows, reasons = [], [""] * len(corpus.tokens)
    with staged_folder(output, inputs, job=job, names=[*names.values(), "stops.csv", "skipped.csv"]) as stage:
        for visits in visit_recordings(partial(_segment, how), jobs, statuses, run, "Splitting stops"):
            for visit in visits:
                found = visit.value or _Found(faults=dict.fromkeys(visit.request.rows, visit.fault))
                for row, fault in found.faults.items():
                    reasons[row] = fault
                rows += found.stops
                if found.added:
                    grids.setdefault(names[visit.request.path], _Found(found.tiers)).added += found.added
        skipped = set_aside(corpus.tokens, reasons, corpus.skipped)[1]
        if not rows:
            why = f"{skipped['path'].iloc[-1]}: {skipped['reason'].iloc[-1]}" if any(reasons) else ""
            raise ValueError(why or f"{wanted[0].path}: no token holds a known stop; name them with --stops")
        table = pd.DataFrame(rows).sort_values(["path", "start"])
        split, skipped = set_aside(table.filter(_PLACE), table["reason"], skipped)
        split = split.join(table.reindex(columns=[*_MEASURES, *_CERTAINTIES]))
        split = split.sort_values("certainty", kind="stable", ignore_index=True)
        _write(stage, grids, split.assign(annotation=split["path"].map(names)), skipped)
    written = {name: Path(output, name).absolute() for name in sorted(grids)}
    split["annotation"] = [str(written[names[path]]) for path in split["path"]]
    return Segmentation(split, skipped, list(written.values()))
