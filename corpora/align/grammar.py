"""The ways in which a transcript may have been spoken, as a finite-state grammar."""

from collections.abc import Sequence
from itertools import count, pairwise

Reading = tuple[str, ...]
Slot = tuple[Reading, ...]
"""The readings of one stretch of a transcript. An empty one means that it may not have been spoken."""

Arc = tuple[int, int, float, str]  # from a state, to a state, its probability, and the word

NOTE: Slot = ((),)
"""A place with no words, but perhaps with other sounds."""

# Words that may be a note are taken only on good evidence, since a short word fits almost anywhere.
_SPOKEN = 1e-4
_OTHER_SOUND = 1e-10


def is_optional(slot: Slot) -> bool:
    """Whether it may have no words."""
    return () in slot


def vocabulary(slots: Sequence[Slot]) -> list[str]:
    """The words of every reading."""
    return [word for slot in slots for reading in slot for word in reading]


def fewest_words(slots: Sequence[Slot]) -> int:
    """The length of the shortest reading."""
    return sum(min(map(len, slot)) for slot in slots)


def arcs(slots: Sequence[Slot], sounds: Sequence[str] = ()) -> list[Arc]:
    """A grammar from state 0 to state ``len(slots)``. Any `sounds` may occur at an optional slot.

    No arc is empty, since pocketsphinx cannot find the phones of a path that has one. A word leads instead to
    every state that can be reached from its end by passing over optional slots.
    """
    onward = [[len(slots)]]
    for n, slot in reversed(list(enumerate(slots))):
        here = [n] if any(slot) else []
        onward.append(here + onward[-1] if is_optional(slot) else here)
    onward.reverse()
    inner, found = count(len(slots) + 1), []
    for n, slot in enumerate(slots):
        starts = [0] if n in onward[0] else []
        starts += [] if n == onward[0][0] else [n]
        for reading in filter(None, slot):
            states = [starts, *([next(inner)] for _ in reading[1:]), onward[n + 1]]
            chance = _SPOKEN if is_optional(slot) else 1.0
            for word, (sources, targets) in zip(reading, pairwise(states), strict=True):
                found += [(source, target, chance, word) for source in sources for target in targets]
                chance = 1.0
    places = {onward[n][-1] for n, slot in enumerate(slots) if is_optional(slot)}
    places = {0 if place == onward[0][-1] else place for place in places} if slots else {0}
    return found + [(place, place, _OTHER_SOUND, sound) for place in sorted(places) for sound in sounds]


def readings_of(slots: Sequence[Slot], words: Sequence[str]) -> list[Reading]:
    """The reading of each of the first slots that uses up the most of `words`."""
    routes: list[dict[int, Reading]] = [{0: ()}]  # after each slot, by the words used: its reading
    for slot in slots:
        steps = ((n, reading) for n in routes[-1] for reading in slot)
        route = {n + len(each): each for n, each in steps if tuple(words[n : n + len(each)]) == each}
        if not route:
            break
        routes.append(route)
    used, last = max((max(route), n) for n, route in enumerate(routes))
    readings = []
    for route in routes[last:0:-1]:
        readings.append(route[used])
        used -= len(route[used])
    return readings[::-1]
