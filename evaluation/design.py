"""The options of a cross-validation."""

from dataclasses import dataclass

from ..runtime.options import listed, option

FOLDS = 5
MOST_REPEATS = 1000
FEWEST_SHUFFLES, MOST_SHUFFLES = 60, 100_000


@dataclass(frozen=True)
class DesignOptions:
    """What a comparison holds out, and how often."""

    per: str | None = option(None, "Build separate models for each value of this column.", str, metavar="COL")
    hold_out: tuple[str, ...] | None = option(
        None,
        "No value of these columns is in both training and test. Default: the speaker, and `word` where it "
        "helps to predict the label. `none` gives plain stratified folds.",
        list[str],
        metavar="COL,COL",
        convert=listed,
    )
    folds: int = option(FOLDS, "The number of folds; fewer where there are fewer groups.", int)
    repeats: int = option(1, "Run the cross-validation this often, with other folds.", int)
    shuffles: int | None = option(
        None,
        "The most refits under shuffled labels that a close result gets. Default: up to 250, and fewer or "
        "none for a large job.",
        int,
        metavar="N",
    )
    seed: int = option(0, "The seed of every random choice.", int)

    def __post_init__(self) -> None:
        if self.folds < 2 or not 1 <= self.repeats <= MOST_REPEATS:
            raise ValueError(
                f"cross-validation needs --folds of 2 or more, and --repeats from 1 to {MOST_REPEATS}"
            )
        if self.shuffles and not FEWEST_SHUFFLES <= self.shuffles <= MOST_SHUFFLES:
            raise ValueError(f"--shuffles must be 0, or from {FEWEST_SHUFFLES} to {MOST_SHUFFLES:,}")
        if self.seed < 0:
            raise ValueError(f"--seed must be 0 or more, not {self.seed}")


@dataclass(frozen=True, kw_only=True)
class Design(DesignOptions):
    """The options as they apply to one table: each name is one of its columns."""

    hold_out: tuple[str, ...] = ()  # pyright: ignore[reportIncompatibleVariableOverride]
    label: str
    speaker: str | None
