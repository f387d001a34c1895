"""Draw a recording as the ear model hears it."""

import warnings
from collections.abc import Sequence
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd

from ..auditory import Ear, find_ear, smooth_envelope
from ..auditory.response import FRAME_RATE
from ..auditory.sound import RATE
from ..auditory.vowels.tracks import track_formants
from ..corpora import Selection, find_tier, load_corpus, open_audio, sample_span
from ..corpora.annotations import annotation_of, tier_names
from ..corpora.recordings import requests, text_column
from ..features import FeatureSettings
from ..features.passage import passages
from ..runtime import StrPath
from ..runtime.options import takes_options
from ..runtime.output import check_file, needs_record, remember
from .extraction import source_folders

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST = 600.0
"""The most seconds in one picture."""
_MOST_TIERS = 12


@takes_options
def plot_recording(
    audio: StrPath,
    *,
    start: float | None = None,
    end: float | None = None,
    tiers: Sequence[str] | None = None,
    ear: str | Ear = "meddis",
    formants: bool = False,
    output: StrPath | None = None,
    settings: Annotated[FeatureSettings, "level", "calibration", "n_channels", "fibre"],
    selection: Annotated[Selection, "channel", "annotations", "word_tier", "phone_tier"],
) -> "Figure":
    """Waveform, cochleagram, and rhythmograms with and without the cochlea, over the annotation's labels.

    Parameters
    ----------
    audio : path
    start, end : float, optional
        The stretch to draw. It is analysed in the context of its recording.
    tiers : list of str, optional
        The tiers to show; by default the first twelve.
    ear : str or Ear
        The ear that stands for the cochlea.
    formants : bool
        Draw F1 to F3 on the cochleagram.
    output : path, optional
        Save the figure there as well, as PNG, SVG or PDF.
    settings, selection : optional
        The options below, as whole groups.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("beat.wav", np.sin(np.arange(8000)) * np.hanning(8000) / 2, 16000)
    >>> figure = plot_recording("beat.wav", end=0.4, output="beat.png")
    """
    from ..reports import ear_figure, figure_format, save_figure

    inputs = [audio, *source_folders(audio, selection)]
    if output is not None:
        figure_format(output)
        check_file(output, inputs)
    if not (cochlea := find_ear(ear)).has_bands:
        raise ValueError(f"the ear {cochlea.name} has no bands to draw")
    token = load_corpus(pd.DataFrame({"path": [str(audio)]}), selection=selection).tokens
    with open_audio(audio, requests(token)[0].channel) as recording:
        fs = recording.fs
        try:
            first, last = sample_span(
                nan if start is None else start, nan if end is None else end, fs, recording.frames
            )
            if not 0.01 <= (last - first) / fs <= LONGEST:
                raise ValueError(
                    f"a picture shows 10 ms to {LONGEST:g} s; choose a stretch with --start and --end"
                )
            own = annotation_of(str(audio), text_column(token, "annotation")[0], tier_names(token)[0])
            shown = [find_tier(own, name) for name in tiers] if tiers else own[:_MOST_TIERS]
        except ValueError as error:
            raise ValueError(f"{audio}: {error}") from None
        start, end = first / fs, last / fs
        passage = next(passages(recording, np.array([[start, end]]), settings))[0]
        waveform, response = recording.read(first, last), passage.through(cochlea).response
        envelope_ncm = passage.through(find_ear("rectifier"), with_bands=False).response.summed
        tracks = track_formants(passage.sound, passage.first, passage.octaves, fs) if formants else None
        for warning in recording.warnings:
            warnings.warn(warning, stacklevel=2)

    offset = passage.first / RATE
    sketches = {
        f"Rhythmogram {how} the cochlea": smooth_envelope(
            envelope, start=offset, span=(start, end)
        ).with_events()
        for how, envelope in (("with", response.summed), ("without", envelope_ncm))
    }
    times = (np.arange(len(response.rate)) + 0.5) / FRAME_RATE + offset
    inside = slice(*np.searchsorted(times, [start, end]))
    labels = {}
    for tier in shown:
        labels[tier.name + " " * sum(name.rstrip() == tier.name for name in labels)] = tier.intervals
    figure = ear_figure(
        waveform,
        fs,
        cochleagram=(times[inside], response.centres, response.rate[inside].T),
        sketches=sketches,
        tiers=labels,
        formants=tracks and (tracks.times, tracks.frequencies),
        start=start,
        title=Path(audio).name,
    )
    if output is not None:
        save_figure(figure, output)
        if needs_record(output, inputs):
            remember(output)
    return figure
