"""What a comparison holds out, and the splits that follow from it."""

import numpy as np
import pandas as pd

from ...evaluation.design import FOLDS, Design, DesignOptions
from ...evaluation.groups import association, confined, crossed, group_codes, label_codes, predicts
from ...evaluation.splitters import deal_splits
from ...evaluation.trials import Split
from ...evaluation.twins import united
from ...runtime.options import listed
from ...runtime.types import Codes
from ...runtime.wording import listing
from ..dataset import Dataset
from .copies import token_codes as token_codes
from .layout import subfolder_columns


def model_groups(data: Dataset, per: str | None) -> dict[str, Codes]:
    """The rows of each set of tokens that has models of its own."""
    if per is None:
        return {"all": np.arange(len(data.tokens))}
    return {str(name): np.asarray(rows) for name, rows in data.values.groupby(per).indices.items()}


def word_column(data: Dataset, label: str, per: str | None) -> str | None:
    """The `word` column, if looking the word up would help a model to get the label."""
    word = data.usual("word")
    if word is None or word == label:
        return None
    codes = group_codes(data.tokens[word].fillna(""))
    if per:  # each model has a list of its own
        codes = pd.factorize(codes * len(codes) + group_codes(data.values[per]))[0]
    return word if predicts(codes, label_codes(data.values[label])) else None


def _can_hold_out(data: Dataset, column: str, label: str, per: str | None) -> bool:
    """Whether most tokens have a class that occurs with two or more values of the column."""
    codes, y = group_codes(data.tokens[column].fillna("")), label_codes(data.values[label])
    stuck = sum(confined(codes[rows], y[rows]).sum() for rows in model_groups(data, per).values())
    return bool(stuck < len(y) / 2)


def _with_subfolders(data: Dataset, label: str, per: str | None, held: tuple[str, ...]) -> tuple[str, ...]:
    """Hold out each folder level that could be the speaker, unless holding out the others sees to it."""
    for column in (name for name in subfolder_columns(data) if name not in (per, *held)):
        codes = group_codes(data.values[column])
        others = [group_codes(data.tokens[name].fillna("")) for name in held]
        if others and [each.max() for each in crossed([*others, codes])] == [
            c.max() for c in crossed(others)
        ]:
            continue
        if _can_hold_out(data, column, label, per):
            held = (*held, column)
        elif per is None:
            raise ValueError(
                f"{data.name}: the speakers could be the folders "
                f"{listing(data.tokens['speaker'].unique(), 4)} "
                f"or those inside them, {listing(data.values[column].unique(), 4)}; say which, with --names "
                "'*/{speaker}/*' for the inner ones, or --speaker speaker for the outer"
            )
    return held


def make_design(data: Dataset, label: str, speaker: str | None, options: DesignOptions) -> Design:
    """Check the user's choices, and by default hold out the speaker and a word that predicts the label."""
    per = data.find(options.per) if options.per else None
    if options.hold_out is None:
        usual = [column for column in (speaker, word_column(data, label, per)) if column and column != per]
        held = tuple(column for column in usual if _can_hold_out(data, column, label, per))
    else:
        names = listed(options.hold_out)
        held = () if [name.lower() for name in names] == ["none"] else listed(map(data.find, names))
    if options.hold_out is None or speaker in held:
        held = _with_subfolders(data, label, per, held)
    if label in (per, *held):
        raise ValueError(f"{data.name}: {label!r} is the label, so it cannot be in --per or --hold-out")
    if per in held:
        raise ValueError(f"{data.name}: {per!r} cannot be in both --per and --hold-out")
    return Design(**vars(options) | {"per": per, "hold_out": held}, label=label, speaker=speaker)


def tuning_groups(held: list[Codes], twins: Codes, y: Codes) -> Codes | None:
    """The one grouping that a classifier's own tuning holds out: above all, one that gives the label away."""
    telling = [codes for codes in held if predicts(codes, y)]
    if telling:
        return max(telling, key=lambda codes: association(codes, y))
    return held[0] if held else twins if twins.max() + 1 < len(twins) else None


def training_groups(data: Dataset, label: str, speaker: str | None) -> Codes | None:
    """The `tuning_groups` of a model of all the tokens: from what `compare` would hold out by default."""
    twins, columns = token_codes(data), make_design(data, label, speaker, DesignOptions()).hold_out
    held = [united(group_codes(data.tokens[column].fillna("")), twins) for column in columns]
    return tuning_groups(held, twins, label_codes(data.values[label]))


def _without_confined_classes(data: Dataset, design: Design) -> Dataset:
    """Set aside a class that one speaker alone has: no model could both learn it and be tested on it."""
    for column in design.hold_out or [None]:
        codes = group_codes(data.values[column]) if column else token_codes(data)
        stuck = confined(codes, label_codes(data.values[design.label]))
        labels = data.values[design.label]
        if labels[~stuck].nunique() < 2:
            remedy = (
                "hold out another column, or none"
                if column
                else "more are needed that do not repeat or overlap"
            )
            raise ValueError(
                f"{data.name}: too few tokens for the folds: class {labels[stuck].iloc[0]!r} has only one "
                f"{column or 'token'}; {remedy}"
            )
        data = data.without(stuck, f"its class has only one {column or 'token'}, so it cannot be tested")
    return data


def _group_splits(
    data: Dataset, design: Design, group: str, rows: Codes, y: Codes, held: list[Codes], twins: Codes
) -> list[Split]:
    """The splits of the tokens in `rows`; ValueError says why there are none."""
    counts = data.values[design.label].iloc[rows].value_counts()
    if len(counts) < 2:
        raise ValueError(f"there is only one class, {counts.index[0]!r}")
    # A fold of whole speakers may lack the rarer class, but not most of them.
    needed = min(design.folds, FOLDS) if design.hold_out else design.folds
    for place, least in enumerate((design.folds, needed)):
        if counts.iloc[place] < least:
            raise ValueError(
                f"too few tokens for {design.folds} folds: class {counts.index[place]!r} has "
                f"{counts.iloc[place]}; lower --folds"
            )
    return deal_splits(design, group, rows, y, held, twins)


def make_splits(data: Dataset, design: Design, *, keep_going: bool = False) -> tuple[Dataset, list[Split]]:
    """Split the tokens. With `keep_going`, a `per` group with too few of them is set aside."""
    data.classes(design.label)
    data = _without_confined_classes(data, design)
    y = label_codes(data.values[design.label])
    twins = token_codes(data)
    held = [united(group_codes(data.values[column]), twins) for column in design.hold_out] or [twins]
    splits, failed = [], {}
    for group, rows in model_groups(data, design.per).items():
        try:
            splits += _group_splits(data, design, group, rows, y, held, twins)
        except ValueError as error:
            if design.per is None:
                raise ValueError(f"{data.name}: {error}") from None
            failed[group] = f"{design.per} {group!r}: {error}"
    if not failed:
        return data, splits
    if not (keep_going and splits):
        remedy = f" (--keep-going skips such a {design.per})" if splits else ""
        raise ValueError(f"{data.name}: {next(iter(failed.values()))}{remedy}")
    for group, reason in failed.items():
        data = data.without(data.values[design.per] == group, reason)
    return make_splits(data, design, keep_going=True)
