"""An explanation in words: the finding, the caveats and the methods."""

import numpy as np
import pandas as pd

from ...evaluation.clusters import FEWEST_TO_SWAP, FORMING, PERMUTATIONS
from ...evaluation.effects import MOST_PAIRED, class_pairs
from ...evaluation.groups import determines, renumber
from ...evaluation.mixed import FEWEST_FOR_SLOPES
from ...evaluation.statistics import ALPHA
from ...runtime.wording import counted, joined
from ..cues import Row, clearest_pair, cue_phrase, surviving
from .description import Description
from .refits import MOST_REFITTED
from .results import Findings

_MOST_CUES, _MOST_REGIONS = 3, 2
_ALIKE = 0.7  # a cue that is correlated so highly with one that is named adds little

_REFERENCES = {
    "presented": "Levels are those at which the ear hears them, with every recording's speech at one level.",
    "recorded": "Levels are as recorded, since bringing each recording to one level would have made the "
    "classes differ in more places.",
    "matched": "The tokens have no surroundings to judge their level by, so the classes' pictures were "
    "matched in their median level.",
    "calibrated": "Levels are the true ones, from the calibration.",
}


def leading_pair(found: Description) -> tuple[str, str] | None:
    """The two classes that the finding and the figures are about."""
    if (pictures := found.pictures) and len(pictures.regions) and not found.cues["survives"].any():
        best = min(pictures.contrasts, key=lambda each: each.p[pictures.cochleagram].min())
        return found.classes[best.first], found.classes[best.second]
    return clearest_pair(found.cues) if len(found.cues) else None


def _distinct(found: Description, pair: tuple[str, str]) -> list[Row]:
    """The best cues that survive, without those that say again what a better one said."""
    used = np.isin(found.y, [found.classes.index(name) for name in pair])
    table, named = found.measures[0][used], []
    for row in surviving(found.cues, pair).to_dict("records"):
        alike = [other["cue"] for other in named if other["unit"] == row["unit"] != ""]
        if len(named) < _MOST_CUES and not (table[alike].corrwith(table[row["cue"]]).abs() > _ALIKE).any():
            named.append(row)
    return named


def _region_phrase(row: Row, second: str) -> str:
    more = "more" if row["stronger_in"] == second else "less"
    low, high = (float(f"{row[name]:.2g}") for name in ("low_hz", "high_hz"))
    when = f"from {row['start']:.0%} to {row['end']:.0%} of the token"
    when = "throughout the token" if (row["start"], row["end"]) == (0, 1) else when
    return f"{row['difference_db']:.1f} dB {more} energy at {low:.0f}–{high:.0f} Hz {when}"


def differences(found: Description) -> str:
    """The cues and regions that survive correction for all of them together."""
    cues, pair = found.cues, leading_pair(found)
    regions = found.pictures.regions if found.pictures else pd.DataFrame(columns=["stronger_in", "weaker_in"])
    if pair is None or not (cues["survives"].any() or len(regions)):
        return (
            f"No single cue{' or region' if found.pictures else ''} is shown to differ between the classes."
        )
    first, second = pair
    own = regions[regions["stronger_in"].isin(pair) & regions["weaker_in"].isin(pair)].head(_MOST_REGIONS)
    clauses = [joined(map(cue_phrase, named))] if (named := _distinct(found, pair)) else []
    if len(own):
        clauses.append(f"there is {joined(_region_phrase(row, second) for row in own.to_dict('records'))}")
    text = f"In “{second}”, compared with “{first}”, {'; '.join(clauses)}."
    if len(found.classes) == 2:
        return text
    rows, pairs = cues[cues["survives"]], len(class_pairs(found.y))
    differing = [*rows[["first", "second"]].to_numpy(), *regions[["stronger_in", "weaker_in"]].to_numpy()]
    counts = [f"{cue} ({count})" for cue, count in rows["cue"].value_counts().head(_MOST_CUES).items()]
    most = f", most often in {joined(counts)}" if counts else ""
    count = len(set(map(frozenset, differing)))
    return f"{text} That is the clearest pair; {count} of the {pairs} pairs differ{most}."


def _when(gating: pd.DataFrame, in_context: bool) -> str:
    """The first gate from which on all lie above chance. Testing back from the end needs no correction."""
    told = gating[(gating["ci_low"] > 0.5)[::-1].cummin()[::-1]]
    if told.empty:
        return ""
    share, auc = told[["heard", "auc"]].iloc[0]
    context = ", with what precedes it" if in_context else ""
    when = "only once the whole" if share == 1 else f"once {share:.0%} of the"
    return f" The class can be told {when} token is heard{context} (AUC {auc:.2f})."


def model_name(found: Findings) -> str:
    return f"{found.model.classifier.title} on {found.model.features}"


def finding(found: Findings) -> str:
    """What differs, whether the model can tell, and how soon."""
    row, held = found.comparison.summary.iloc[found.best], found.model.trials.design.hold_out
    tested = f"With {joined(held)} held out" if held else "On held-out tokens"
    score = f"AUC {row['auc']:.2f} ({row['auc_low']:.2f} to {row['auc_high']:.2f})"
    text, shown = differences(found.description), row["p"] < ALPHA
    if shown and found.gates:
        text += _when(found.gating, found.gates.in_context)
    verb = "has" if shown else "is not shown to beat chance:"
    return f"{text} {tested}, {model_name(found)} {verb} {score}."


def _few_groups(found: Description) -> list[str]:
    notes = []
    for name, codes in found.groups.items():
        count = renumber(codes).max() + 1
        if determines(codes, found.y):
            if count <= len(found.classes):
                notes.append(
                    f"Each class has one {name}, so a difference may belong to that and not to the class."
                )
        elif 1 < count < (FEWEST_TO_SWAP if found.audio else FEWEST_FOR_SLOPES):
            what = "differences" if count < FEWEST_FOR_SLOPES else "regions"
            notes.append(
                f"With only {count} values of {name}, the {what} hold for these and need not hold for others."
            )
    return notes


def caveats(found: Findings) -> list[str]:
    """What a reader must know to trust the figures."""
    comparison, description = found.comparison, found.description
    notes = [
        *comparison.notes,
        *(description.audio.notes if description.audio else ()),
        *_few_groups(description),
    ]
    if len(comparison.results) > 1:
        notes.append(f"Of {len(comparison.results)} results, the best is explained: {model_name(found)}.")
    if len(description.classes) > MOST_PAIRED:
        notes.append(f"With over {MOST_PAIRED} classes, each is set against the commonest only.")
    measured = int(description.measures[0].notna().any(axis=1).sum())
    if (extra := measured - len(comparison.data.tokens)) > 0:
        notes.append(f"The cues also draw on {counted(extra, 'token')} that the model could not use.")
    if len(comparison.data.tokens) > MOST_REFITTED and not comparison.trials.design.per:
        what = "Gating and what the model uses are" if description.audio else "What the model uses is"
        notes.append(f"{what} from a random {MOST_REFITTED} tokens, with the classes as even as they allow.")
    if found.gates and found.gates.model.features != found.model.features:
        gated = found.gates.model
        notes.append(f"Only sound can be gated, so gating used {gated.classifier.title} on {gated.features}.")
    return list(dict.fromkeys(notes))


def methods(found: Findings) -> list[str]:
    """Paragraphs for a paper."""
    description, pictures = found.description, found.description.pictures
    groups = [
        name for name, codes in description.groups.items() if 0 < renumber(codes).max() < len(codes) - 1
    ]
    estimate = (
        "Each cue's difference was estimated by a linear mixed model (REML) with random intercepts for "
        f"{joined(groups)}, and uncorrelated random slopes where {FEWEST_FOR_SLOPES} or more of them had "
        "both classes; intervals use Satterthwaite's degrees of freedom."
        if groups
        else "Each cue's difference was tested by a t test."
    )
    paragraphs = [
        f"{estimate} Bonferroni's method corrected for the {counted(len(found.cues), 'difference')}."
    ]
    if pictures:
        levels = dict.fromkeys(name for each in pictures.contrasts for name in each.levels) or ["token"]
        aligned = " with their segment boundaries lined up" if len(pictures.segments.names) > 1 else ""
        paragraphs += [
            f"The cochleagram is the level in {len(pictures.centres)} gammatone channels, ahead of the hair "
            "cells, and the rhythmogram is their summed nerve rate, smoothed. Tokens were stretched to one "
            f"duration{aligned}. {_REFERENCES[pictures.reference]} Cells with p < {FORMING:g} formed "
            f"clusters, whose mass (the sum of each z's cubed excess) was tested by {PERMUTATIONS} "
            f"permutations at the level of the {joined(levels)}. The cues and the regions each had half of "
            "the 5% error rate.",
            "For gating, the sound was cut at fixed times from the token's start before any analysis, with "
            "the preceding context where the model had it. For each share, the model was trained anew on "
            "the training tokens' last gates within that share. Test tokens of different classes and a "
            "similar rank in length were compared in pairs, at the last gate at which neither was past the "
            "share.",
        ]
    paragraphs.append(
        f"The model was {model_name(found)}. {found.model.classifier.description} It was cross-validated "
        "again without each group of "
        f"features{', each band and each part of the token' if pictures else ''}, and with less training "
        "data. The intervals of these scores are not corrected for their number."
    )
    return paragraphs
