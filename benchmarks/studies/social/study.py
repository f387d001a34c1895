"""The social-cues study (Wilbanks): how confidence in a talker's gender moves the /s/-/ʃ/ boundary."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ....classifiers import MixtureListener
from ....corpora import Corpus, class_labels, load_corpus, numeric_column
from ....pipeline import extract_features
from ....reports import Page
from ....reports.figures.listeners import cue_curves
from ....runtime import StrPath
from ....runtime.output import staged_folder
from ....runtime.progress import Progress, silent
from ..talkers import TALKER_COLUMNS, Report, first_column, needed_column, set_aside, talker_folds, two_values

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
_AXIS = "Centre of gravity (Hz)"


def read_sibilants(source: StrPath, jobs: int | None, progress: Progress) -> Corpus:
    """Tokens with `talker` (blank if unknown), `group`, `label` and `cog`, measured from audio if need be."""
    if Path(source).is_dir():
        if not (speakers := Path(source, "speakers.csv")).is_file():
            raise ValueError(f"{source}: add speakers.csv, with the columns speaker and gender")
        corpus = load_corpus(source, "phones", "^(S|SH|s|sh|ʃ)$", join=speakers)
    else:
        corpus = load_corpus(source)
    table, skipped = corpus.tokens, corpus.skipped
    label, group = (needed_column(table, names, source) for names in (LABEL_COLUMNS, GROUP_COLUMNS))
    if first_column(table, CUE_COLUMNS) is None and "path" in table.columns:
        found = extract_features(corpus, ["spectral"], jobs=jobs, progress=progress)
        table, skipped = found.tokens.assign(cog=found.features["spectral.cog"]), found.skipped
    talker = first_column(table, TALKER_COLUMNS)
    tokens = pd.DataFrame(
        {
            "talker": table[talker].astype(str) if talker else "",
            "group": table[group].astype(str).str.strip().str.casefold(),
            "label": class_labels(table, label, source),
            "cog": numeric_column(table, needed_column(table, CUE_COLUMNS, source), source),
        }
    )
    faults = {f"no {label}": tokens["label"] == "", f"no {group}": tokens["group"] == ""}
    faults |= {
        "no centre of gravity": tokens["cog"].isna(),
        f"no {talker}": tokens["talker"].eq("") & bool(talker),
    }
    tokens, skipped = set_aside(table, tokens, faults, skipped)
    two_values(tokens["label"], f"classes in {label!r}", source)
    two_values(tokens["group"], f"groups in {group!r}", source)
    if pd.crosstab(tokens["group"], tokens["label"]).to_numpy().min() < 2:
        raise ValueError(f"{source}: each group needs at least two tokens of each class")
    return Corpus(tokens, skipped, corpus.inputs)


def held_out_accuracy(tokens: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Balanced accuracy on held-out talkers, for four states of knowledge about their group."""
    one, other = tokens["group"].unique()
    names = ["told", "inferred from the talker's tokens", "even odds", "told wrongly"]
    right = np.zeros((len(tokens), len(names)))
    for held in talker_folds(tokens["talker"], seed):
        listener = MixtureListener(["cog"], group="group", talker="talker", priors="uniform")
        listener.fit(tokens[~held], tokens["label"][~held])
        test = tokens[held]
        beliefs = [None, "infer", {one: 0.5, other: 0.5}, {one: (test["group"] != one).to_numpy(float)}]
        for j, belief in enumerate(beliefs):
            right[held, j] = listener.predict(test, belief=belief) == test["label"]
    balanced = pd.DataFrame(right).groupby(tokens["label"].to_numpy()).mean().mean()
    return pd.DataFrame({"group": names, "balanced_accuracy": balanced, "accuracy": right.mean(axis=0)})


def _boundary(listener: MixtureListener, belief: Any = None) -> float:
    try:
        return listener.boundary(belief)
    except ValueError:  # the classes overlap too much to have one
        return np.nan


def run(
    output: StrPath,
    *,
    data: StrPath | None = None,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress = silent,
) -> str:
    """Run the study, write its tables, figures and report.html in the folder `output`, and return a summary.

    `data` is a table of sibilants (measured, or with `path`) or a folder of aligned recordings with
    speakers.csv. By default the study uses published means and standard deviations.
    """
    corpus = read_sibilants(data, jobs, progress) if data else None
    pooled_values: dict[str, Any] = POOLED
    values: dict[str, Any] = BY_GENDER
    if corpus:
        cog = corpus.tokens.groupby("label")["cog"]
        cells = corpus.tokens.groupby(["group", "label"])["cog"]
        pooled_values = {"means": cog.mean().to_dict(), "sds": cog.std().to_dict()}
        values = {"means": cells.mean().unstack().to_dict(), "sds": cells.std().unstack().to_dict()}
    pooled, listener = (MixtureListener.from_parameters(**each) for each in (pooled_values, values))
    means, sds = pd.DataFrame(values["means"]), pd.DataFrame(values["sds"])
    high, group = means.mean().idxmax(), means.mean(axis=1).idxmax()  # in the paper, /s/ and female
    hz = np.linspace(max((means - 3.5 * sds).min().min(), 0), (means + 3.5 * sds).max().max(), 400)
    classes = listener.classes_.tolist()

    def curves(method: Any, belief: Any = None) -> pd.DataFrame:
        return pd.DataFrame(method(hz[:, None], belief), index=hz, columns=classes)

    def by_belief(method: Any) -> pd.DataFrame:
        return pd.DataFrame({f"P({group}) = {p:g}": curves(method, {group: p})[high] for p in BELIEFS})

    edges = [_boundary(listener, {group: p}) for p in BELIEFS]
    lines = [
        f"As the belief that the talker is {group} rises from 0 to 1, the boundary between the classes moves "
        f"from {edges[0]:.0f} to {edges[-1]:.0f} Hz."
    ]
    with staged_folder(output, corpus.inputs if corpus else ()) as stage:
        report = Report(Page("Confidence in social cues", lines[0], None if corpus else ORIGIN), stage)
        at_5500 = pooled.predict_proba([[5500]])[0, classes.index(high)]
        report.page.heading("One listener for all talkers")
        table = pd.DataFrame({"boundary_hz": [_boundary(pooled)], "p_at_5500_hz": [at_5500]})
        caption = f"The boundary with equal priors, and the probability of /{high}/ at 5500 Hz."
        report.table("pooled", table, caption, {"boundary_hz": ".2f", "p_at_5500_hz": ".6f"})
        panels = {
            "Density (per kHz)": 1000 * curves(pooled.likelihood).rename(columns="/{}/".format),
            "Posterior": curves(pooled.predict_proba).rename(columns="/{}/".format),
        }
        caption = "Likelihoods and posteriors, pooled over talkers (the paper's figure 1)."
        report.figure("figure1_pooled", cue_curves(panels, _AXIS), caption)

        report.page.heading("Categories by group")
        table = pd.DataFrame({"mean_hz": means.stack(), "sd_hz": sds.stack()}, dtype=float)
        table = table.reset_index(names=["group", "class"])
        report.table("categories", table, "The categories.", {"mean_hz": ".0f", "sd_hz": ".0f"})
        each = {f"/{c}/, {g}": curves(listener.likelihood, {g: 1})[c] for c in classes for g in means.index}
        figure = cue_curves({"Density (per kHz)": 1000 * pd.DataFrame(each)}, _AXIS)
        report.figure("figure2_groups", figure, "Each group's categories (the paper's figure 2).")

        report.page.heading("Uncertain beliefs")
        figure = cue_curves({f"Density of /{high}/ (per kHz)": 1000 * by_belief(listener.likelihood)}, _AXIS)
        report.figure("figure3_mixtures", figure, "Confidence-weighted likelihoods (the paper's figure 3).")
        figure = cue_curves({f"Probability of /{high}/": by_belief(listener.predict_proba)}, _AXIS)
        caption = "Posteriors for two stereotypical voices, and two between them (the paper's figure 4)."
        report.figure("figure4_posteriors", figure, caption)
        table = pd.DataFrame({"belief": BELIEFS, "boundary_hz": edges})
        caption = f"The boundary for each belief that the talker is {group}."
        report.table("boundaries", table, caption, {"belief": ".1f", "boundary_hz": ".0f"})

        if corpus and corpus.tokens.groupby(["group", "label"])["talker"].nunique().min() > 1:
            table = held_out_accuracy(corpus.tokens, seed)
            told, inferred, *_ = table["balanced_accuracy"]
            lines.append(
                f"On held-out talkers, balanced accuracy is {told:.1%} when told their group and "
                f"{inferred:.1%} when inferring it."
            )
            report.page.heading("Held-out talkers").paragraph(lines[-1])
            formats = {"balanced_accuracy": ".1%", "accuracy": ".1%"}
            report.table("held_out", table, "By what the listener knows of the talker's group.", formats)
        elif corpus:
            report.page.paragraph("No talkers were held out: that needs at least two in each group.")
        lines.append(report.finish(corpus.skipped if corpus else pd.DataFrame(columns=["reason"])))
    return "\n".join(lines).strip()
