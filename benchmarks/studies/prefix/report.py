"""The prefix study's report."""

import os

import pandas as pd
from matplotlib.figure import Figure

from ....corpora.stops.columns import SPLIT_MS
from ....pipeline import Explanation
from ....pipeline.explanation.report import add_main_figures
from ....reports import Report, intervals
from ....reports.summary import printed_summary
from .figures import draw_figures, ear_view, examples
from .findings import FOLDS, NEW_WORDS, PER_SPEAKER, POOLED, Study
from .segments import add_segments

SYNTHETIC = (
    "The corpus is synthetic, because the paper's recordings are not public. It has the paper's design, with "
    "durations taken from real speech. The results show the method at work; they neither confirm nor refute "
    "the paper."
)
_DESIGNS = {
    PER_SPEAKER: "Per speaker: each speaker has models of their own. The paper's tests are of this design.",
    POOLED: "Pooled: one model for all speakers, whose voices are in both training and test.",
    NEW_WORDS: "New words: pooled, with no word in both training and test. The paper has no such design.",
}
_SIMULATIONS = {
    2: (
        "Simulation A: RVM and SVM",
        "Both machines classify the durations of the token's segments. Beside them is a Bayesian listener "
        "that the paper does not have, which models each class as a Gaussian over log durations. In the "
        "paper, AUC ran from about 0.80 to 0.99.",
    ),
    3: (
        "Simulation B: primal sketch and energy",
        "The RVM classifies the prominence scores of the auditory primal sketch (APS), aligned on the most "
        "prominent event and padded with zeros, or ten frames of energy raised to the power 0.3. In the "
        "paper, AUC ran from about 0.59 to 0.92.",
    ),
    4: (
        "Simulation C: the cochlear model",
        "The RVM classifies prominence scores taken through the gammatone bank and Meddis hair cell (CM, "
        "which is the APS of simulation B), or from the rectified waveform alone (NCM).",
    ),
    5: (
        "The smooth sketch",
        "The paper blames the APS's score on aligning a varying number of events. It proposes sampling the "
        "smooth sketch at a fixed number of frames instead, and does not test that. Here it is against "
        "energy.",
    ),
}
_MEASURED = (
    "segments. The stop's burst and the onset of voicing were found automatically from the annotated "
    "boundaries, except where the annotation marked them."
)
_FORMATS = {"F": ".2f", "Paper F": ".2f", "Paper p": "g", "Partial η²": ".2f", "df": ".3g"}
_MEASURES = {"auc": "AUC", "vectors": "vectors"}


def _contrasts(findings: pd.DataFrame) -> pd.Series:
    return findings["first"] + " − " + findings["second"] + ", " + findings["metric"].map(_MEASURES)


def _beside_the_paper(study: Study) -> pd.DataFrame:
    rows = study.findings[study.findings["design"] == study.main_design].dropna(subset="paper_outcome")
    names = {"f": "F", "p": "p", "outcome": "Outcome"}
    names |= {"paper_f": "Paper F", "paper_p": "Paper p", "paper_outcome": "Paper's outcome"}
    test = rows["simulation"] + ": " + _contrasts(rows)
    return pd.concat([test.rename("Test"), rows[list(names)].rename(columns=names)], axis=1)


def _differences(rows: pd.DataFrame) -> pd.DataFrame:
    decimals = [3 if metric == "auc" else 1 for metric in rows["metric"]]
    differences = zip(rows["difference"], decimals, strict=True)
    table = {
        "Contrast": _contrasts(rows),
        "Design": rows["design"],
        "Difference": [f"{value:+z.{places}f}".replace("-", "−") for value, places in differences],
        "95% interval": intervals(rows["ci_low"], rows["ci_high"], decimals),
        "Test": rows["method"].replace("anova", "ANOVA"),
        **{"F": rows["f"], "df": rows["df"], "p": rows["p"], "Partial η²": rows["eta_squared"]},
    }
    return pd.DataFrame(table).iloc[pd.factorize(table["Contrast"])[0].argsort(kind="stable")]


def _add_overview(report: Report, study: Study) -> None:
    caption = (
        f"The paper's six tests beside ours ({study.main_design}). The paper's F has 1 and 4 degrees of "
        "freedom. An outcome is clear at p < 0.05, uncorrected, as in the paper. The sections below give "
        "each effect's size and interval. APS is the auditory primal sketch's prominence scores, and NCM "
        "the same with no cochlear model."
    )
    report.heading("Beside the paper")
    report.table(_beside_the_paper(study), caption, name="findings", formats=_FORMATS)
    report.heading("Scores").bullets(_DESIGNS[name] for name in study.comparisons)
    remedy = "Holding words out needs a word column, with two or more words in each class."
    if NEW_WORDS in study.comparisons:
        remedy = "The new-words design shows how much that matters."
    report.paragraph(
        "The paper's folds share words: other tokens of a test word are in the training data, so a model can "
        f"score by recognising the word rather than the prefix. {remedy}"
    )
    caption = (
        "Means over the test folds. p tests the AUC against chance, 0.5, with Holm's adjustment within a "
        "simulation. Vectors are the training tokens that a model keeps."
    )
    for name in study.summary.loc[study.summary["auc_pooled"], "design"].unique():
        caption += f" In {name}, a fold lacks a class, so AUC is of the pooled predictions."
    report.table(printed_summary(study.summary), caption, name="summary")


def _add_simulations(report: Report, study: Study, figures: dict[int, Figure]) -> None:
    findings = study.findings
    section = findings["first"].map({"RVM": 2, "Gaussian": 2, "sketch": 5})
    section = section.fillna(findings["simulation"].map({"B": 3, "C": 4}))
    by = "speaker's model" if PER_SPEAKER in study.comparisons else "design"
    for number, (heading, text) in _SIMULATIONS.items():
        caption = f"AUC and decision vectors of each {by}, averaged over folds. The dashed line is chance."
        report.heading(heading).paragraph(text).figure(figures[number], caption, name=f"figure{number}")
        caption = "Differences. F has 1 and df degrees of freedom; outside the ANOVA it is the square of t."
        report.table(_differences(findings[section == number]), caption, formats=_FORMATS)


def _add_corpus(report: Report, study: Study) -> None:
    tokens = study.found.tokens
    report.heading("Corpus")
    report.table(study.speakers, f"The {len(tokens):,} tokens by speaker, as in speakers.csv.", max_rows=15)


def _add_methods(report: Report, study: Study) -> None:
    settings, found = study.comparisons[POOLED][0].settings, study.found
    origin = _MEASURED if SPLIT_MS in found.tokens else "annotated segments."
    report.heading("Methods").paragraph(
        "Each token was cut from its recording and analysed alone, as in the paper, at "
        f"{found.settings.level:g} dB SPL with {found.settings.n_channels} cochlear channels. Durations are "
        f"those of its {len(found.columns('durations'))} {origin} Scores come from stratified "
        f"{FOLDS}-fold cross-validation (seed {settings['seed']}), with the same folds for every model of a "
        "design. Features were standardised, and the SVM's C and gamma found by grid search, inside each "
        "training fold. The RVM's kernel has gamma = 1/(d·w²), where w is the mean standard deviation of "
        "the d training features; the paper sets the width to w but gives no formula. Nor does it give the "
        "primal sketch's filter widths, so those are cochlearn's. Differences were tested by the paper's "
        "ANOVA, with speaker as the random factor, in the per-speaker design. A pooled model's speakers "
        "are not independent, so its AUC and vector counts were tested by t tests corrected for the folds' "
        "overlap, or where a table says so by refitting under shuffled labels. "
        "tests.csv has every pair, with Holm-adjusted p."
    )


def make_report(study: Study, explanation: Explanation) -> Report:
    """The page, with every table and figure. The recordings must still be there."""
    notice = " ".join(filter(None, [SYNTHETIC if study.synthetic else None, study.shortfall()]))
    corpus = "a synthetic corpus" if study.synthetic else study.source.name
    report = Report(f"The prefix study on {corpus}", study.lead(), notice, synthetic=study.synthetic)
    views = [ear_view(token) for token in examples(study)]
    figures = draw_figures(study, views)
    report.paragraph(
        "The first syllable of “mistimes” or “discolour” is a true prefix; that of “mistakes” or "
        "“discover” is a pseudo prefix, with the same phonemes and a weaker beat. The study asks whether a "
        "sparse classifier can tell them apart, from durations and from a model of the ear."
    )
    _add_overview(report, study)
    add_segments(report, study.found, study.segments)
    report.heading("The auditory primal sketch").figure(
        figures[1],
        "A token of each class, with durations typical of it. Each ridge is an event, and its dot's area "
        "grows with its prominence score. A dotted line joins an event to the one it merges into.",
        name="figure1",
    )
    for number, view in enumerate(views, 1):
        if view.waveform is not None and view.fs:  # a real voice stays out of a page that is passed on
            name = None if study.generated else f"clip{number:02}"
            report.audio(view.waveform, view.fs, view.title or "", name=name)
    _add_simulations(report, study, figures)
    report.heading("What carries the distinction").paragraph(
        f"This goes beyond the paper, and is what `cochlearn explain` finds. {explanation.finding}"
    )
    add_main_figures(report, explanation)
    _add_corpus(report, study)
    _add_methods(report, study)

    predictions = study.table(lambda comparison: comparison.predictions)
    if study.generated:  # name the recordings as `synth prefix` does
        predictions["path"] = predictions["path"].str.removeprefix(f"{study.source.parent}{os.sep}")
    report.data("summary", study.summary).data("findings", study.findings).data("tests", study.tests)
    report.data("scores", study.table(lambda comparison: comparison.scores))
    return report.data("speakers", study.speakers).data("predictions", predictions)
