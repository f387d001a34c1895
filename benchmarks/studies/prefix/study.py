"""The prefix study: true against pseudo mis- and dis-, from durations and from the auditory primal sketch."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ....corpora import synthetic_prefix
from ....features import FeatureSettings
from ....pipeline import Comparison, Extraction, compare, extract_features
from ....runtime import StrPath
from ....runtime.output import staged_folder
from ....runtime.progress import Progress, silent
from .corpus import prefix_corpus
from .findings import FOLDS, NEW_WORDS, PER_SPEAKER, POOLED, Study
from .report import write_report

AUDIO_SETS = ["prominence", "energy", "prominence_ncm", "sketch"]


def _designs(found: Extraction) -> dict[str, tuple[Extraction, dict[str, Any]]]:
    """The paper's two designs, and one that it lacks, as far as the corpus has the tokens for them."""
    tokens, designs = found.tokens, {}
    if "speaker" in tokens:
        fewest = pd.crosstab(tokens["speaker"], tokens["label"]).min(axis=1)
        own = tokens["speaker"].map(fewest) >= FOLDS  # so that every test fold has both classes
        if tokens.loc[own, "speaker"].nunique() >= 2:
            enough = replace(found, tokens=tokens[own], features=found.features[own])
            designs[PER_SPEAKER] = enough, {"per": "speaker", "hold_out": []}
    designs[POOLED] = found, {"hold_out": []}
    if (
        "word" in tokens
        and tokens["word"].ne("").all()
        and tokens.groupby("label")["word"].nunique().min() >= 2
    ):
        designs[NEW_WORDS] = found, {"hold_out": ["word"]}
    return designs


def simulate(found: Extraction, **running: Any) -> dict[str, list[Comparison]]:
    """For each design, simulation A, and then simulations B and C together. All have the same folds."""
    return {
        name: [
            compare(
                tokens, "label", features=features, classifiers=classifiers, folds=FOLDS, **design, **running
            )
            for features, classifiers in ((["durations"], ["rvm", "svm", "gaussian"]), (AUDIO_SETS, ["rvm"]))
        ]
        for name, (tokens, design) in _designs(found).items()
    }


def run(
    output: StrPath,
    *,
    data: StrPath | None = None,
    selection: dict[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> str:
    """Run the study, write its tables, figures and report.html, and return a summary.

    Parameters
    ----------
    output : path
        A folder.
    data : path, optional
        A token table or a folder of aligned recordings. By default, the synthetic corpus.
    selection : dict, optional
        Arguments for `load_corpus`, such as ``{"join": "classes.csv"}``.
    seed : int
        For the folds, and for the synthetic corpus.
    """
    with ExitStack() as stack:
        source = data or synthetic_prefix.write(
            stack.enter_context(TemporaryDirectory()), seed=seed, progress=progress
        )
        corpus = prefix_corpus(source, selection or {})
        stage = stack.enter_context(staged_folder(output, corpus.inputs))
        settings = FeatureSettings(isolated=True)
        found = extract_features(
            corpus, ["durations", *AUDIO_SETS], settings, jobs=jobs, cache=data is not None, progress=progress
        )
        try:
            comparisons = simulate(found, seed=seed, jobs=jobs, progress=progress)
        except ValueError as error:
            raise ValueError(str(error).replace("the token table", str(source), 1)) from error
        study = Study(Path(source).absolute(), data is None, found, comparisons)
        write_report(study, stage)
    return study.brief()
