"""`extract`: the features of every token of a corpus, as a table."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..corpora import Corpus, Selection, class_labels, load_corpus
from ..features.catalogue import FeatureSet, find_sets, set_names
from ..features.settings import FeatureSettings
from ..runtime import StrPath
from ..runtime.options import Run, takes_options
from ..runtime.output import as_source
from ..runtime.skipped import check_with_skipped, set_aside, with_skipped
from ..runtime.tables import beside, check_table_name, write_table

# The z-score of one token is 0, and those of two are -1 and 1, whatever was said.
FEWEST_TO_NORMALISE = 4


@dataclass(frozen=True)
class Extraction:
    """The features of the usable tokens, in the input's order, and an account of the others.

    Attributes
    ----------
    tokens : DataFrame
    features : DataFrame
        The columns `SET.NAME`, with the index of `tokens`.
    skipped : DataFrame
        Each token that was left out, and its `reason`.
    settings : FeatureSettings
        With the number of segments filled in.
    sets : dict of FeatureSet
    inputs : tuple of path
        The files that were read, and the source folders.

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("tone.wav", np.sin(np.arange(8000)) / 2, 16000)
    >>> found = extract_features("tone.wav", "energy+spectral")
    >>> found.columns("spectral")
    ['spectral.cog', 'spectral.spread', 'spectral.skew', 'spectral.kurtosis']
    >>> found.write("features.csv")
    """

    tokens: pd.DataFrame
    features: pd.DataFrame
    skipped: pd.DataFrame
    settings: FeatureSettings
    sets: Mapping[str, FeatureSet] = field(default_factory=dict)
    inputs: tuple[StrPath, ...] = ()

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """A sentence on which phones each position held, if the tokens all have the same number."""
        from ..features.sets.durations import positions

        return positions(self.tokens, self.sets.values(), self.settings)

    def columns(self, sets: str) -> list[str]:
        """The columns of a set, or of several joined by `+`."""
        chosen = find_sets(
            self.sets.get(name, name) for name in ([sets] if sets in self.sets else set_names(sets))
        )
        return [column for each in chosen for column in each.columns(self.settings)]

    def write(self, path: StrPath) -> None:
        """Write the tokens' columns and their features, with NAME.skipped.csv beside them if need be."""
        with with_skipped(path, self.skipped, self.inputs):
            write_table(beside(self.tokens, self.features), path)


def normalise_by(features: pd.DataFrame, groups: ArrayLike) -> pd.DataFrame:
    """Turn each feature into z-scores within each group. A constant becomes 0.

    Parameters
    ----------
    features : DataFrame
    groups : array of shape (tokens,)
        Such as each token's speaker.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> normalise_by(pd.DataFrame({"f0": [100, 120, 200, 240]}), list("aabb"))["f0"].tolist()
    [-1.0, 1.0, -1.0, 1.0]
    """
    grouped = features.groupby(np.asarray(groups))
    highest = grouped.transform("max")
    varies = highest - grouped.transform("min") > 1e-12 * highest.abs()  # by more than rounding
    scores = (features - grouped.transform("mean")) / grouped.transform("std", ddof=0)
    return scores.where(varies | features.isna(), 0.0)


def too_few_to_normalise(groups: ArrayLike, column: str) -> np.ndarray:
    """For each token, a reason to skip it if its group in `column` is too small for z-scores."""
    members = pd.Series(np.asarray(groups))
    few = members.groupby(members).transform("size") < FEWEST_TO_NORMALISE
    return np.where(few, f"its {column} has under {FEWEST_TO_NORMALISE} tokens, too few to normalise", "")


def source_folders(source: object, selection: Selection) -> list[StrPath]:
    """What to add to a corpus's inputs, so that an output spares the user's other files in its folders."""
    given = [each for each in (source, selection.annotations) if isinstance(each, str | os.PathLike)]
    return list(map(as_source, given))


def require_one(tokens: pd.DataFrame, reasons: np.ndarray) -> None:
    """Stop if every recorded token has a reason to be skipped."""
    if reasons.astype(bool).all():
        none = "; no token can be used" if len(tokens) > 1 else ""
        raise ValueError(f"{tokens['path'].iloc[0]}: {reasons[0]}{none}")


@takes_options
def extract_features(
    source: StrPath | pd.DataFrame | Corpus,
    sets: str | FeatureSet | Iterable[str | FeatureSet] = "auditory",
    settings: FeatureSettings | None = None,
    *,
    normalise: str | None = None,
    output: StrPath | None = None,
    selection: Selection,
    run: Run,
) -> Extraction:
    """Measure every token, on all cores and with a cache. One that some set cannot use is left out of all.

    Parameters
    ----------
    source : path, DataFrame or Corpus
        A folder, a token table or one recording.
    sets : str, FeatureSet or list
        `a+b` joins two sets, and `SET@EAR` puts one on another ear.
    normalise : str, optional
        A column, such as `speaker`, within whose groups the features become z-scores. The tokens of a group
        of under four are skipped.
    output : path, optional
        Write the table there as well.
    settings, selection, run : optional
        The options below, as whole groups.

    Returns
    -------
    Extraction

    Examples
    --------
    >>> import soundfile
    >>> soundfile.write("tone.wav", np.sin(np.arange(8000)) / 2, 16000)
    >>> extract_features("tone.wav", ["sketch", "sketch@mel"], n_frames=2).features.shape
    (1, 16)
    """
    from ..features.corpus import measure_tokens  # a table of cues need not load the ear

    declared, corpus = find_sets(sets), load_corpus(source, selection=selection)
    tokens = corpus.tokens
    if "path" not in tokens:
        table = corpus.inputs[0] if corpus.inputs else "the table"
        raise ValueError(f"{table}: there is no column 'path', so there is no audio to measure")
    inputs = (*corpus.inputs, *set(tokens["path"].tolist()), *source_folders(source, selection))
    if output is not None:
        check_table_name(output)
        check_with_skipped(output, inputs)
    if isinstance(source, pd.DataFrame) and len(source) == len(tokens):
        tokens = tokens.set_axis(source.index)
    groups = None if normalise is None else np.asarray(class_labels(tokens, normalise, "the token table"))
    features, reasons, settings = measure_tokens(tokens, declared, settings or FeatureSettings(), run)
    if groups is not None:
        reasons[(groups == "") & (reasons == "")] = f"its {normalise} is blank"
        usable = reasons == ""
        reasons[usable] = too_few_to_normalise(groups[usable], str(normalise))
    require_one(tokens, reasons)
    tokens, skipped = set_aside(tokens, reasons, corpus.skipped)
    if len(tokens) < len(features):
        features = features[reasons == ""]
    if groups is not None:
        features = normalise_by(features, groups[reasons == ""])
    found = Extraction(tokens, features, skipped, settings, {each.name: each for each in declared}, inputs)
    if output is not None:
        found.write(output)
    return found
