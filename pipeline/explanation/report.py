"""The figures and report.html of an explanation."""

from pathlib import Path

import pandas as pd

from ... import reports
from ...corpora.columns import is_synthetic
from ...evaluation.statistics import ALPHA
from ...reports.figures import differences, explanation
from ...runtime.tables import beside
from ..cues import decimals
from .description import Description
from .results import Findings
from .wording import caveats, finding, leading_pair, methods, model_name

MOST_CUES, MOST_CLASSES = 30, 16
"""In a figure."""

_REGION_HEADINGS = {
    "stronger_in": "Stronger in",
    "weaker_in": "Than in",
    "difference_db": "By (dB)",
    "start_ms": "From (ms)",
    "end_ms": "To (ms)",
    "low_hz": "From (Hz)",
    "high_hz": "To (Hz)",
    "p": "p",
}


def _printed_cues(cues: pd.DataFrame) -> pd.DataFrame:
    rows = cues.to_dict("records")
    places = [decimals(row) for row in rows]
    sizes = (f"{row['difference']:+z.{n}f}".replace("-", "−") for row, n in zip(rows, places, strict=True))
    table = {
        "Cue": cues["cue"],
        "Classes": cues["second"] + " − " + cues["first"],
        "Difference": [f"{size} {unit}".strip() for size, unit in zip(sizes, cues["unit"], strict=True)],
        "95% interval": reports.intervals(cues["ci_low"], cues["ci_high"], places),
        "Speakers": [
            "" if pd.isna(r["speakers"]) else f"{r['speakers_showing']} of {r['speakers']}" for r in rows
        ],
        "AUC alone": cues["auc"],
        "Corrected p": cues["p_corrected"],
        "Survives": cues["survives"].map({True: "yes", False: "no"}),
    }
    printed = pd.DataFrame(table)
    return printed.loc[:, (printed != "").any()]


def _add_cues(page: reports.Report, found: Description) -> None:
    page.data("cues", found.cues).heading("Which cue, and how much")
    if (pair := leading_pair(found)) is None:
        page.paragraph("No cue has enough tokens in two classes.")
        return
    own = (found.cues["first"] == pair[0]) & (found.cues["second"] == pair[1])
    shown = found.cues[own].sort_values("p", kind="stable").head(MOST_CUES).sort_index()
    printed = _printed_cues(shown)
    sizes = (printed["Difference"] + " (" + printed["95% interval"] + ")").tolist()
    everything = "all the cues and regions" if found.audio else "all the cues"
    caption = (
        f"“{pair[1]}” minus “{pair[0]}”, with 95% intervals that allow for speakers and words. A filled "
        f"point survives correction for {everything}."
    )
    page.figure(explanation.cue_figure(shown, sizes), caption, name="cues")
    table = _printed_cues(pd.concat([found.cues[own], found.cues[~own]]))
    caption = (
        "Each cue's difference in its own unit. Speakers are those who differ in that direction, of those "
        "who have both classes. The AUC is of the cue's raw values in that direction, over all speakers."
    )
    page.table(table, caption, name="cues", max_rows=max(int(own.sum()), 20))


def _add_pictures(page: reports.Report, found: Description) -> None:
    pictures, pair = found.pictures, leading_pair(found)
    if pictures is None or pair is None:
        return
    from .hearing import WIDTHS

    page.data("regions", pictures.regions).heading("Where")
    time = differences.Timeline(pictures.milliseconds, pictures.segments.boundaries, pictures.segments.names)
    scales = differences.cochlear_scale(pictures.centres), differences.rhythm_scale(WIDTHS)
    for first, second, difference, p, _ in pictures.contrasts:
        if (found.classes[first], found.classes[second]) != pair:
            continue
        panels = [
            differences.Panel(
                scale,
                pictures.mean(first)[rows],
                pictures.mean(second)[rows],
                difference[rows],
                p[rows] <= ALPHA,
            )
            for scale, rows in zip(scales, (pictures.cochleagram, pictures.rhythmogram), strict=True)
        ]
        lines = " Vertical lines are segment boundaries, which are lined up." if len(time.names) > 1 else ""
        caption = (
            "Each class's mean, and their difference with speakers and words allowed for. Outlined regions "
            f"survive a cluster permutation test, corrected for the cues as well.{lines}"
        )
        caption += " The rhythmogram passes the hair cells, whose adaptation can carry a difference onward."
        page.figure(differences.difference_figure(panels, pair, time), caption, name="where")
    if len(pictures.regions):
        caption = (
            "Regions of the cochleagram, each bounded where its difference falls to half of its peak. The "
            "test shows that a region differs, and not exactly where it ends."
        )
        table = pictures.regions[list(_REGION_HEADINGS)].rename(columns=_REGION_HEADINGS)
        page.table(table, caption, name="regions", formats={"By (dB)": ".1f"}, max_rows=20)
    else:
        page.paragraph("No region of the cochleagram survives correction.")
    if len(found.classes) > 2:
        shown = sorted(set(pictures.y[pictures.heard.usable]))[:MOST_CLASSES]
        means = {found.classes[label]: pictures.mean(label)[pictures.cochleagram] for label in shown}
        caption = f"The mean cochleagrams of {len(shown)} classes."
        page.figure(differences.class_figure(means, scales[0], time), caption, name="classes")


def _add_gating(page: reports.Report, found: Findings) -> None:
    if (gates := found.gates) is None:
        return
    caption = (
        f"Gating, with {gates.model.classifier.title} on {gates.model.features}, and 95% intervals. Two "
        "tokens are always compared after the same time, at which neither is past the share. The dashed "
        "line is chance."
    )
    page.data("gating", gates.table).heading("When")
    page.figure(explanation.gating_figure(gates.table), caption, name="gating")


def add_main_figures(page: reports.Report, found: Findings) -> None:
    """Add the sections on which cue, where and when."""
    _add_cues(page, found.description)
    _add_pictures(page, found.description)
    _add_gating(page, found)


def _add_model(page: reports.Report, found: Findings) -> None:
    page.data("importance", found.importance).data("learning", found.learning)
    if len(losses := found.importance):
        caption = (
            f"The held-out AUC that {model_name(found)} loses when it is trained and tested without each "
            "thing, with 95% intervals. What the rest can make up for costs nothing, even if it tells the "
            "classes apart alone."
        )
        shown = losses.sort_values("auc_lost", ascending=False).groupby("kind").head(MOST_CUES).sort_index()
        page.heading("What the model uses").figure(
            explanation.importance_figure(shown), caption, name="importance"
        )
        table = losses[["without", "auc", "auc_lost"]].set_axis(["Without", "AUC", "AUC lost"], axis=1)
        table["95% interval"] = reports.intervals(losses["ci_low"], losses["ci_high"])
        page.table(table, "The same, in figures.", name="importance", formats={"AUC lost": "z.3f"})
    if len(found.learning):
        caption = (
            "Learning curves on the same test folds, with 95% intervals. Fewer speakers or words also mean "
            "fewer tokens. A curve that is still rising at its end suggests that more would help."
        )
        page.heading("How much data").figure(
            explanation.learning_figure(found.learning), caption, name="learning"
        )


def make_report(found: Findings) -> reports.Report:
    """The report: the finding first, then the evidence, and last how it was got."""
    comparison, description = found.comparison, found.description
    classes = description.classes
    task = (
        " or ".join(classes)
        if len(classes) == 2
        else f"{len(classes)} classes of {comparison.trials.design.label}"
    )
    page = reports.Report(
        f"{Path(comparison.data.name).absolute().name}: {task}, explained",
        finding(found),
        synthetic=is_synthetic(comparison.data.tokens),
    )
    if notes := caveats(found):
        page.bullets(notes)
    page.data("regions", found.regions).data("gating", found.gating)
    add_main_figures(page, found)
    _add_model(page, found)
    if description.pictures:
        page.data("rhythm_regions", description.pictures.rhythm_regions)
        measured = description.measures[0].drop(columns=description.own.columns)
        page.data("measures", beside(description.tokens.reset_index(drop=True), measured))
    page.skipped(found.skipped).heading("Methods")
    for paragraph in methods(found):
        page.paragraph(paragraph)
    return page.settings(
        comparison.settings | {"explained": [found.model.features, found.model.classifier.name]}
    )
