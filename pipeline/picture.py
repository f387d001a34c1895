"""Draw a recording as the ear model hears it."""

import warnings
from collections.abc import Sequence
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..auditory import centre_frequencies, smooth_envelope
from ..auditory.cochlea import FRAME_RATE, HIGH, LOW
from ..auditory.sound import RATE
from ..corpora import find_tier, open_audio, sample_span
from ..features import FeatureSettings
from ..features.sets.durations import annotation_of
from ..features.passage import passages
from ..runtime import StrPath
from ..runtime.output import protect_inputs, staged_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST = 600.0
"""The most seconds in one picture."""
_MOST_TIERS = 12


def plot_recording(
    audio: StrPath,
    *,
    start: float | None = None,
    end: float | None = None,
    channel: int | None = None,
    tiers: Sequence[str] | None = None,
    calibration: float | None = None,
    output: StrPath | None = None,
) -> "Figure":
    """Waveform, cochleagram, and rhythmograms with and without the cochlea, over the annotation's labels.

    Parameters
    ----------
    start, end : float, optional
        The stretch to draw. It is analysed in the context of its recording.
    tiers : list of str, optional
        The tiers to show; by default the first twelve.
    output : path, optional
        Save the figure there as well, as PNG, SVG or PDF.
    """
    from ..reports import ear_figure, figure_format, save_figure

    if output is not None:
        figure_format(output)
        protect_inputs([output], [audio])
    with open_audio(audio, channel) as recording:
        fs = recording.fs
        try:
            first, last = sample_span(
                nan if start is None else start, nan if end is None else end, fs, recording.frames
            )
            if not 0.01 <= (last - first) / fs <= LONGEST:
                raise ValueError(
                    f"a picture shows 10 ms to {LONGEST:g} s; choose a stretch with --start and --end"
                )
            own = annotation_of(str(audio))
            shown = [find_tier(own, name) for name in tiers] if tiers else own[:_MOST_TIERS]
        except ValueError as error:
            raise ValueError(f"{audio}: {error}") from None
        start, end = first / fs, last / fs
        passage = next(
            passages(recording, np.array([[start, end]]), FeatureSettings(calibration=calibration), True)
        )[0]
        waveform, response, envelope_ncm = recording.read(first, last), passage.response, passage.envelope_ncm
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
    centres = centre_frequencies(passage.settings.n_channels, LOW, HIGH)
    labels = {}
    for tier in shown:
        labels[tier.name + " " * sum(name.rstrip() == tier.name for name in labels)] = tier.intervals
    figure = ear_figure(
        waveform,
        fs,
        cochleagram=(times[inside], centres, response.rate[inside].T),
        sketches=sketches,
        tiers=labels,
        start=start,
        title=Path(audio).name,
    )
    if output is not None:
        with staged_file(output) as stage:
            save_figure(figure, stage)
    return figure
