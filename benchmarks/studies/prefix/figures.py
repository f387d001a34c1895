"""The prefix study's figures: the paper's four, and one for the smooth sketch."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ....auditory import rhythmogram
from ....corpora import find_tier
from ....corpora.annotations import annotation_of, tier_names
from ....corpora.recordings import read_token
from ....corpora.stops.columns import split_segments
from ....reports import EarView, grouped_bars, side_by_side
from .findings import PER_SPEAKER, Study

_PAPER_WORDS = {"mistakes", "mistimes"}
_BARS = {  # each figure's title, and what its legend calls each model
    2: (
        "Simulation A: segment durations",
        {"RVM": "RVM", "SVM": "SVM", "Gaussian": "Gaussian (keeps no vectors)"},
    ),
    3: ("Simulation B: primal sketch and energy", {"APS": "APS", "energy": "Energy"}),
    4: ("Simulation C: the cochlear model", {"APS": "With (CM)", "NCM": "Without (NCM)"}),
    5: ("Smooth sketch and energy", {"sketch": "Smooth sketch", "energy": "Energy"}),
}


def examples(study: Study) -> list[pd.Series]:
    """A token of each class with typical durations; if possible the paper's words, by one speaker."""
    tokens = study.found.tokens
    logs = study.found.features[study.found.columns("durations")].clip(lower=0.001).map(np.log)
    distance = ((logs - logs.groupby(tokens["label"]).transform("median")) ** 2).sum(axis=1)
    if "word" in tokens and (named := tokens["word"].isin(_PAPER_WORDS)).groupby(tokens["label"]).any().all():
        tokens = tokens[named]
    if "speaker" in tokens:
        nearest = distance.groupby([tokens["speaker"], tokens["label"]]).min().unstack().dropna().sum(axis=1)
        tokens = tokens[tokens["speaker"] == nearest.idxmin()] if len(nearest) else tokens
    return [token for _, token in tokens.loc[distance.groupby(tokens["label"]).idxmin()].iterrows()]


def ear_view(token: pd.Series) -> EarView:
    """A token cut from its recording, as the classifiers heard it."""
    (samples, fs), sketches = read_token(token), {}
    offset = 0.0 if pd.isna(token.get("start")) else token["start"]
    for title, cochlea in (("With the cochlear model", True), ("Without the cochlear model", False)):
        sketches[title] = rhythmogram(samples, fs, cochlea=cochlea).with_events()
    row = token.to_frame().T
    if segments := split_segments(row)[0]:
        ends = np.cumsum([seconds for _, seconds in segments])
        labels = [(end - seconds, end, label) for (label, seconds), end in zip(segments, ends, strict=True)]
    else:
        tiers = annotation_of(token["path"], token.get("annotation") or "", tier_names(row)[0])
        phones = find_tier(tiers, "phones", token.get("speaker")).intervals
        labels = [(start - offset, end - offset, label) for start, end, label in phones]
    title = ": ".join(filter(None, [token["label"], token.get("word")]))
    return EarView(samples, fs, sketches=sketches, tiers={"": labels}, title=title)


def draw_figures(study: Study, views: list[EarView]) -> dict[int, Figure]:
    """The figures by number. Bars are by speaker as in the paper, or else by design."""
    if PER_SPEAKER in study.comparisons:
        scores = study.table(lambda comparison: comparison.speakers)
        scores, group = scores[scores["design"] == PER_SPEAKER], "Speaker"
    else:
        scores, group = study.summary, "Design"
    scores = scores.rename(columns={group.lower(): group})
    figures = {1: side_by_side(views)}
    for number, (title, names) in _BARS.items():
        figures[number] = grouped_bars(
            pd.concat(scores[scores["model"] == model].assign(model=name) for model, name in names.items()),
            group=group,
            series="model",
            values={"auc": "AUC", "vectors": "Decision vectors"},
            chance=0.5,
            title=title,
        )
    return figures
