"""The options that set a comparison's models beside a listening experiment."""

from dataclasses import dataclass

from ...runtime.options import option


@dataclass(frozen=True)
class ListeningOptions:
    """The conditions to test in, and the answers that people gave."""

    test_in: tuple[str, ...] = option(
        (),
        "Also test in KIND:SNR, where KIND is white, pink, speech, babble or a sound file; or in room:FILE. "
        "May be repeated.",
        list[str],
        metavar="CONDITION",
        convert=lambda given: (given,) if isinstance(given, str) else tuple(given),
    )
    responses: object = option(
        None,
        "Listeners' answers: a pattern for columns of counts, as 'heard_*', or a table of trials.",
        str,
        metavar="PATTERN|TABLE",
    )
    continuum: str | None = option(
        None, "The column of steps, for psychometric curves. Default: continuum or step.", str, metavar="COL"
    )
    train_on_responses: bool = option(
        False, "Train on the listeners' answers instead of the labels.", bool, "--train-on-responses"
    )

    def __post_init__(self) -> None:
        if self.responses is None and (self.continuum or self.train_on_responses):
            raise ValueError(
                "--continuum and --train-on-responses need the listeners' answers: add --responses"
            )
