"""The options that say what a classifier is given."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..auditory.ears import EARS
from ..features.sets import SETS
from ..runtime.options import listed, option


def several(given: object) -> tuple[object, ...]:
    """Names joined by commas, objects and (name, object) pairs, given singly or in a list."""
    single = isinstance(given, str) or hasattr(given, "fit")
    pair = (
        isinstance(given, tuple)
        and len(given) == 2
        and isinstance(given[0], str)
        and hasattr(given[1], "fit")
    )
    items = [given] if single or pair or not isinstance(given, Iterable) else given
    return tuple(one for item in items for one in (listed(item) if isinstance(item, str) else [item]))


@dataclass(frozen=True)
class FeatureOptions:
    """The features of a token, and the columns that go with them."""

    features: tuple[object, ...] = option(
        (),
        f"A feature set: {', '.join(SETS)}. a+b joins two, and SET@EAR puts one on another ear: "
        f"{', '.join(EARS)}. May be repeated. Default: sequence, or with --cues those.",
        list[str],
        "--features",
        "-f",
        metavar="SET",
        convert=several,
    )
    cues: tuple[str, ...] = option(
        (),
        "Numeric columns, which make the feature set `cues`.",
        list[str],
        metavar="COL,COL",
        convert=listed,
    )
    log: bool = option(False, "Use the logarithms of the cues.", bool, "--log")
    speaker: str | None = option(
        None, "The speaker's column. Default: speaker, talker, subject or participant.", str, metavar="COL"
    )
    context: tuple[str, ...] = option(
        (), "The columns that a listener conditions on.", list[str], metavar="COL,COL", convert=listed
    )
    keep_labels: tuple[str, ...] = option(
        (),
        "A label such as NA or ? that is a class, and not a missing value. May be repeated.",
        list[str],
        "--keep-label",
        metavar="TEXT",
        convert=listed,
    )
    keep_extremes: bool = option(
        False, "Use cues that lie orders of magnitude from the rest.", bool, "--keep-extremes"
    )
    keep_confound: bool = option(
        False, "Go on although the classes differ in microphone or filter.", bool, "--keep-confound"
    )
    normalise: str | None = option(
        None,
        "Turn features into z-scores within each value of this column, without labels.",
        str,
        metavar="COL",
    )
