"""The social-cues study (Wilbanks): how confidence in a talker's gender moves the /s/-/ʃ/ boundary."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ....classifiers import MixtureListener
from ....corpora import Corpus, Selection, class_labels, load_corpus, numeric_column
from ....corpora.columns import SPEAKER_COLUMNS, is_synthetic
from ....evaluation.talkers import TalkerFolds
from ....pipeline import extract_features
from ....reports import Report
from ....reports.figures.listeners import cue_curves
from ....reports.files import check_report
from ....runtime import StrPath
from ....runtime.options import Run, takes_options
from ....runtime.types import Floats
from ..common import HEADINGS, chosen_column, finish, joined_columns, needed_column, two_values, usable
from ..options import Columns, Setup

Belief = Mapping[str, float] | None

POOLED = {"means": {"s": 5851.25, "ʃ": 4768.5}, "sds": {"s": 277.5, "ʃ": 255.25}}  # the paper's figure 1
BY_GENDER = {
    "means": {"s": {"female": 6058, "male": 5082}, "ʃ": {"female": 4186, "male": 3364}},
    "sds": {"s": {"female": 701, "male": 726}, "ʃ": {"female": 561, "male": 404}},
}
ORIGIN = (
    "The paper's text gives only pooled values, which figure 1 uses. The values by gender are those of 3,939 "
    "sibilants from 40 LibriSpeech talkers (Panayotov et al. 2015), measured automatically in Montreal "
    "Corpus Tools' PolyglotDB case study. That audio is sampled at 16 kHz, which lowers them."
)
BELIEFS = (0.0, 0.3, 0.6, 1.0)  # the paper's table 1
CUE_COLUMNS = ("cog_hz", "cog", "spectral.cog", "centre_of_gravity", "center_of_gravity")
LABEL_COLUMNS = ("label", "phone", "phoneme", "sibilant", "fricative")
GROUP_COLUMNS = ("gender", "sex", "group")
_SIBILANTS = "^(S|SH|s|sh|ʃ)$"
_FORMATS = {"belief": ".1f", "boundary_hz": ".0f", "mean_hz": ".0f", "sd_hz": ".0f"}
_AXIS = "Centre of gravity (Hz)"


def read_sibilants(source: StrPath, selection: Selection, columns: Columns, run: Run) -> Corpus:
    """Tokens with `talker` (blank if unknown), `group`, `label` and `cog`, measured from audio if need be."""
    if Path(source).is_dir():
        if not selection.join and (speakers := Path(source, "speakers.csv")).is_file():
            selection = replace(selection, join=speakers)
        if not selection.join and not selection.names:
            raise ValueError(f"{source}: add speakers.csv, with speaker and gender, or use --join")
        selection = replace(selection, tier=selection.tier or "phones", match=selection.match or _SIBILANTS)
    corpus = load_corpus(source, **vars(selection))
    label = needed_column(corpus.tokens, columns.label, LABEL_COLUMNS, source, "--label")
    context = columns.context or [needed_column(corpus.tokens, None, GROUP_COLUMNS, source, "--context")]
    talker = chosen_column(corpus.tokens, columns.speaker, SPEAKER_COLUMNS, source)
    if not chosen_column(corpus.tokens, columns.cues, CUE_COLUMNS, source) and "path" in corpus.tokens:
        found = extract_features(corpus, ["spectral"], **vars(run))
        measured = found.tokens.assign(cog=found.features["spectral.cog"])
        corpus = replace(corpus, tokens=measured, skipped=found.skipped)
    table = corpus.tokens
    groups = joined_columns(table, context, source)
    group, cue = groups.name, needed_column(table, columns.cues, CUE_COLUMNS, source, "--cues")
    tokens = pd.DataFrame(
        {
            "talker": table[talker].astype(str) if talker else "",
            "group": groups.str.strip().str.casefold(),
            "label": class_labels(table, label, source),
            "cog": numeric_column(table, cue, source),
        }
    )
    faults = {f"no {label}": tokens["label"] == "", f"no {group}": tokens["group"] == ""}
    faults["no centre of gravity"] = tokens["cog"].isna()
    if talker:
        faults[f"no {talker}"] = tokens["talker"] == ""
    corpus = usable(corpus, tokens, faults)
    tokens = corpus.tokens
    two_values(tokens["label"], f"classes in {label!r}", source)
    two_values(tokens["group"], f"groups in {group!r}", source)
    if pd.crosstab(tokens["group"], tokens["label"]).to_numpy().min() < 2:
        raise ValueError(f"{source}: each group needs at least two tokens of each class")
    return corpus


def held_out_accuracy(tokens: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Balanced accuracy on held-out talkers, for four states of knowledge about their group."""
    one, other = tokens["group"].unique()
    names = ["told", "inferred from the talker's tokens", "even odds", "told wrongly"]
    right = np.zeros((len(tokens), len(names)))
    for train, held in TalkerFolds(random_state=seed).split(tokens, groups=tokens["talker"]):
        listener = MixtureListener(["cog"], group="group", talker="talker", priors="uniform")
        listener.fit(tokens.iloc[train], tokens["label"].iloc[train])
        test = tokens.iloc[held]
        beliefs = [None, "infer", {one: 0.5, other: 0.5}, {one: (test["group"] != one).to_numpy(float)}]
        for j, belief in enumerate(beliefs):
            right[held, j] = listener.predict(test, belief=belief) == test["label"]
    balanced = pd.DataFrame(right).groupby(tokens["label"].to_numpy()).mean().mean()
    return pd.DataFrame({"group": names, "balanced_accuracy": balanced, "accuracy": right.mean(axis=0)})


def _boundary(listener: MixtureListener, belief: Belief = None) -> float:
    try:
        return listener.boundary(belief)
    except ValueError:  # the classes overlap too much to have one
        return np.nan


@takes_options
def run(output: StrPath, setup: Setup, columns: Columns, selection: Selection, run: Run) -> str:
    """Run the study, and write its tables, figures and report.html.

    `data` is a table of sibilants (measured, or with `path`) or a folder of aligned recordings. By default
    the study uses published means and standard deviations.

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
        tables=["summary", "pooled", "categories", "boundaries", *(["held_out"] if setup.data else [])],
        figures=["figure1_pooled", "figure2_groups", "figure3_mixtures", "figure4_posteriors"],
        pdf=setup.pdf,
        inputs=[setup.data] if setup.data else [],
    )
    corpus = read_sibilants(setup.data, selection, columns, run) if setup.data else None
    overall, by_group = POOLED, BY_GENDER
    if corpus:
        cog = corpus.tokens.groupby("label")["cog"]
        cells = corpus.tokens.groupby(["group", "label"])["cog"]
        overall = {"means": cog.mean().to_dict(), "sds": cog.std().to_dict()}
        by_group = {"means": cells.mean().unstack().to_dict(), "sds": cells.std().unstack().to_dict()}
    pooled, listener = (MixtureListener.from_parameters(v["means"], v["sds"]) for v in (overall, by_group))
    means, sds = pd.DataFrame(by_group["means"]), pd.DataFrame(by_group["sds"])
    high, group = means.mean().idxmax(), str(means.mean(axis=1).idxmax())  # in the paper, /s/ and female
    hz = np.linspace(max((means - 3.5 * sds).min().min(), 0), (means + 3.5 * sds).max().max(), 400)
    classes = listener.classes_.tolist()

    def curves(method: Callable[[Floats, Belief], Floats], belief: Belief = None) -> pd.DataFrame:
        return pd.DataFrame(method(hz[:, None], belief), index=hz, columns=classes)

    def by_belief(method: Callable[[Floats, Belief], Floats]) -> pd.DataFrame:
        return pd.DataFrame({f"P({group}) = {p:g}": curves(method, {group: p})[high] for p in BELIEFS})

    edges = [_boundary(listener, {group: p}) for p in BELIEFS]
    lines = [
        f"As the belief that the talker is {group} rises from 0 to 1, the boundary between the classes moves "
        f"from {edges[0]:.0f} to {edges[-1]:.0f} Hz."
    ]
    synthetic = corpus is not None and is_synthetic(corpus.tokens)
    report = Report("Confidence in social cues", lines[0], None if corpus else ORIGIN, synthetic=synthetic)
    listeners = ["pooled", *(f"P({group}) = {p:g}" for p in BELIEFS)]
    table = pd.DataFrame({"listener": listeners, "boundary_hz": [_boundary(pooled), *edges]})
    report.table(
        table,
        "Each listener's boundary between the classes.",
        name="summary",
        headings=HEADINGS,
        formats=_FORMATS,
    )

    report.heading("One listener for all talkers")
    at_5500 = pooled.predict_proba([[5500]])[0, classes.index(high)]
    table = pd.DataFrame({"boundary_hz": [_boundary(pooled)], "p_at_5500_hz": [at_5500]})
    caption = f"The boundary with equal priors, and the probability of /{high}/ at 5500 Hz."
    report.table(table, caption, name="pooled", headings=HEADINGS, formats=_FORMATS)
    panels = {
        "Density (per kHz)": 1000 * curves(pooled.likelihood).rename(columns="/{}/".format),
        "Posterior": curves(pooled.predict_proba).rename(columns="/{}/".format),
    }
    caption = "Likelihoods and posteriors, pooled over talkers (the paper's figure 1)."
    report.figure(cue_curves(panels, _AXIS), caption, name="figure1_pooled")

    report.heading("Categories by group")
    table = pd.DataFrame({"mean_hz": means.stack(), "sd_hz": sds.stack()}, dtype=float)
    table = table.reset_index(names=["group", "class"])
    report.table(table, "The categories.", name="categories", headings=HEADINGS, formats=_FORMATS)
    each = {f"/{c}/, {g}": curves(listener.likelihood, {g: 1})[c] for c in classes for g in means.index}
    figure = cue_curves({"Density (per kHz)": 1000 * pd.DataFrame(each)}, _AXIS)
    report.figure(figure, "Each group's categories (the paper's figure 2).", name="figure2_groups")

    report.heading("Uncertain beliefs")
    figure = cue_curves({f"Density of /{high}/ (per kHz)": 1000 * by_belief(listener.likelihood)}, _AXIS)
    report.figure(figure, "Confidence-weighted likelihoods (the paper's figure 3).", name="figure3_mixtures")
    figure = cue_curves({f"Probability of /{high}/": by_belief(listener.predict_proba)}, _AXIS)
    caption = "Posteriors for two stereotypical voices, and two between them (the paper's figure 4)."
    report.figure(figure, caption, name="figure4_posteriors")
    table = pd.DataFrame({"belief": BELIEFS, "boundary_hz": edges})
    caption = f"The boundary for each belief that the talker is {group}."
    report.table(table, caption, name="boundaries", headings=HEADINGS, formats=_FORMATS)

    if corpus and corpus.tokens.groupby(["group", "label"])["talker"].nunique().min() > 1:
        table = held_out_accuracy(corpus.tokens, setup.seed)
        told, inferred, *_ = table["balanced_accuracy"]
        lines.append(
            f"On held-out talkers, balanced accuracy is {told:.1%} when told their group and "
            f"{inferred:.1%} when inferring it."
        )
        report.heading("Held-out talkers").paragraph(lines[-1])
        caption = "By what the listener knows of the talker's group."
        report.table(
            table,
            caption,
            name="held_out",
            headings=HEADINGS,
            formats=dict.fromkeys(table.columns[1:], ".1%"),
        )
    elif corpus:
        report.paragraph("No talkers were held out: that needs at least two in each group.")
    lines.append(finish(report, output, setup, corpus, selection=selection.given, **vars(columns)))
    return "\n".join(lines).strip()
