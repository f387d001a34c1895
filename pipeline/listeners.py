"""The Bayesian listeners as the command line uses them."""

from typing import Any

from ..classifiers import CentredListener, GaussianListener, IdealCompensator, MixtureListener

LISTENERS: dict[str, Any] = {
    "gaussian": GaussianListener,
    "centred": CentredListener,
    "compensator": IdealCompensator,
    "mixture": MixtureListener,
}


def make_listener(
    name: str,
    cues: list[str],
    *,
    speaker: str | None,
    context: list[str],
    seed: int,
    normalised: bool = False,
) -> Any:
    """An unfitted listener for a table that holds the cue, speaker and context columns.

    The `durations` set is heard on a log scale, unless it has been `normalised` into z-scores. Priors are
    the classes' shares of the training tokens. `gaussian`, the uncompensated baseline, ignores speaker and
    context; for `mixture` the context columns are the social cues.
    """
    log = [] if normalised else [cue for cue in cues if cue.startswith("durations.")]
    if name == "gaussian":
        return GaussianListener(cues, log=log)
    if name == "mixture":
        if not context:
            raise ValueError("mixture needs the talkers' social group: name its column with --context")
        return MixtureListener(cues, group=context, talker=speaker, log=log)
    if name not in LISTENERS:
        raise ValueError(f"unknown listener {name!r}; choose from {', '.join(LISTENERS)}")
    if speaker is None and not context:
        raise ValueError(
            f"{name} needs something to compensate for: name a column with --speaker or --context"
        )
    if name == "centred":
        return CentredListener(cues, talker=speaker, context=context, log=log)
    return IdealCompensator(cues, talker=speaker, context=context, log=log, random_state=seed)
