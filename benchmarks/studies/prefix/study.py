"""The prefix study: true against pseudo mis- and dis-, from durations and from the auditory primal sketch."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pandas as pd

from ....classifiers.rvm.estimator import PAPER_RVM
from ....corpora import Selection, synthetic_prefix
from ....features import FeatureSettings
from ....pipeline import Comparison, Explanation, Extraction, compare, explain, extract_features
from ....reports.files import check_report
from ....runtime import StrPath
from ....runtime.options import Run, takes_options
from ..common import finish
from ..options import Columns, Setup
from .corpus import prefix_corpus
from .findings import FOLDS, NEW_WORDS, PER_SPEAKER, POOLED, Study
from .report import make_report

Named = Annotated[Columns, "label", "speaker"]
AUDIO_SETS = ["prominence", "energy", "prominence_ncm", "sketch"]


def _designs(found: Extraction) -> dict[str, tuple[Extraction, str | None, list[str]]]:
    """The paper's two designs, and one that it lacks, as far as the corpus has the tokens for them.

    Each is its tokens, the column that has a model for each value, and the columns held out.
    """
    tokens, designs = found.tokens, {}
    if "speaker" in tokens:
        fewest = pd.crosstab(tokens["speaker"], tokens["label"]).min(axis=1)
        own = tokens["speaker"].map(fewest) >= FOLDS  # so that every test fold has both classes
        if tokens.loc[own, "speaker"].nunique() >= 2:
            enough = replace(found, tokens=tokens[own], features=found.features[own])
            designs[PER_SPEAKER] = enough, "speaker", []
    designs[POOLED] = found, None, []
    has_words = "word" in tokens and tokens["word"].ne("").all()
    if has_words and tokens.groupby("label")["word"].nunique().min() >= 2:
        designs[NEW_WORDS] = found, None, ["word"]
    return designs


def simulate(found: Extraction, seed: int, run: Run) -> dict[str, list[Comparison]]:
    """For each design, simulation A, and then simulations B and C together. All have the same folds."""
    score = partial(
        compare, folds=FOLDS, seed=seed, jobs=run.jobs, scheduler=run.scheduler, progress=run.progress
    )
    return {
        name: [
            score(tokens, "label", features=features, classifiers=classifiers, per=per, hold_out=hold_out)
            for features, classifiers in (
                (["durations"], [PAPER_RVM, "svm", "gaussian"]),
                (AUDIO_SETS, [PAPER_RVM]),
            )
        ]
        for name, (tokens, per, hold_out) in _designs(found).items()
    }


def explain_prefixes(found: Extraction, seed: int, run: Run) -> Explanation:
    """The cues and regions, and gating with the RVM on the smooth sketch, for new words if possible."""
    designs = _designs(found)
    hold_out = designs.get(NEW_WORDS, designs[POOLED])[2]
    return explain(found, "label", features="sketch", hold_out=hold_out, folds=FOLDS, seed=seed, run=run)


@takes_options
def run(output: StrPath, setup: Setup, columns: Named, selection: Selection, run: Run) -> str:
    """Run the study, and write its tables, figures and report.html.

    `data` is a token table or a folder of aligned recordings; by default, the synthetic corpus.

    Parameters
    ----------
    output : path
        A folder.

    Returns
    -------
    str
        The result, in a few lines.
    """
    check_report(
        output,
        tables=["findings", "summary", "cues", "regions"],
        data=["tests", "scores", "speakers", "predictions", "segments", "gating"],
        figures=[*(f"figure{number}" for number in range(1, 6)), "cues", "where", "gating"],
        pdf=setup.pdf,
        inputs=[setup.data] if setup.data else [],
    )
    data, seed, sets = setup.data, setup.seed, ["durations", *AUDIO_SETS]
    with TemporaryDirectory() as scratch:
        source = data or synthetic_prefix.write(scratch, seed=seed, progress=run.progress)
        corpus = prefix_corpus(source, selection, columns)
        run = run if data else replace(run, cache=False)
        found = extract_features(corpus, sets, FeatureSettings(isolated=True), **vars(run))
        try:
            comparisons = simulate(found, seed, run)
            explanation = explain_prefixes(found, seed, run)
        except ValueError as error:
            raise ValueError(str(error).replace("the token table", str(source), 1)) from error
        study = Study(Path(source).absolute(), data is None, found, comparisons)
        report = make_report(study, explanation)
    origin = {"source": study.source if data else "synthetic", "selection": selection.given}
    settings = {name: [each.settings | origin for each in pair] for name, pair in comparisons.items()}
    finish(report, output, setup, replace(corpus, skipped=found.skipped), **settings)
    return study.brief()
