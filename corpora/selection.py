"""The options that choose tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..runtime import StrPath
from ..runtime.options import Names, listed, option
from .text import fold

Channels = int | Mapping[str, int]


def parse_channels(values: Channels | str | list[str]) -> Channels | None:
    """Turn ``2`` into a channel, and ``A=1,B=2`` into a map. A bare number in a map is for all others."""
    if not isinstance(values, str | list):
        return values
    channels = {}
    for item in listed(values):
        speaker, _, number = item.rpartition("=")
        if not number.strip().isdecimal() or int(number) < 1 or (speaker.strip() or "*") in channels:
            raise ValueError(f"--channel {item!r}: give one number from 1, or one for each speaker: A=1,B=2")
        channels[speaker.strip() or "*"] = int(number)
    return channels["*"] if list(channels) == ["*"] else channels or None


@dataclass(frozen=True)
class Selection:
    """Which stretches of a source are tokens, and where their columns come from.

    A function that takes a `selection` also takes its attributes as keywords.

    Attributes
    ----------
    tier : str, optional
        The tier whose intervals are tokens: a name, a role (``words``, ``phones``) or a number from 1.
    match : str, optional
        A regular expression that an interval's text must contain.
    words : path or list of str, optional
        The words that tokens must be, or lie in.
    phones : int, optional
        How many phones to keep from the start of each word.
    join : path or list of paths, optional
        Tables whose columns are added, matched on the columns that they share with the tokens.
    names : str, optional
        A template that takes columns from folder and file names, such as ``{speaker}/{label}_*``.
    channel : int or dict, optional
        The channel, from 1, or a map from speakers to channels, in which ``*`` stands for all others.
    annotations : path, optional
        A folder of annotations that is laid out like the folder of recordings.
    word_tier, phone_tier : str, optional
        The tiers that hold the words and the phones, by name or number, if they have no usual name.
    split_stops : bool
        Count each stop as two segments, its closure and its release, which are found in the audio.
    stops : str or list of str, optional
        The labels to split, in place of the stops of ARPAbet, the IPA and SAMPA. Implies `split_stops`.

    Examples
    --------
    >>> from cochlearn.corpora import load_tokens
    >>> cues = pd.DataFrame({"word": ["mistime", "distrust"], "vot": [41, 38]})
    >>> load_tokens(cues, selection=Selection(match="^mis"))["word"].tolist()
    ['mistime']
    """

    tier: str | None = option(
        None, "Make a token of each interval of this tier that is not silent.", str, metavar="NAME"
    )
    match: str | None = option(
        None, "Keep the intervals whose text contains this pattern.", str, metavar="REGEX"
    )
    words: StrPath | Iterable[str] | None = option(
        None, "Keep the tokens that are, or lie in, a word of this list.", Path, metavar="FILE"
    )
    phones: int | None = option(None, "Cut each word down to its first N phones.", int, metavar="N")
    join: StrPath | Iterable[StrPath] | None = option(
        None,
        "Add this table's columns, such as each word's class. May be repeated.",
        list[Path],
        metavar="TABLE",
    )
    names: str | None = option(
        None, "Take columns from folder and file names: '{speaker}/{label}_*'.", str, metavar="TEMPLATE"
    )
    channel: Channels | None = option(
        None,
        "The channel to read, from 1, or each speaker's: A=1,B=2.",
        list[str],
        metavar="N|SPEAKER=N",
        convert=parse_channels,
    )
    annotations: StrPath | None = option(
        None, "Where the annotations are, if not with the recordings.", Path, metavar="FOLDER"
    )
    word_tier: str | None = option(None, "The tier of words, if its name is unusual.", str, metavar="NAME")
    phone_tier: str | None = option(None, "The tier of phones, if its name is unusual.", str, metavar="NAME")
    split_stops: bool = option(
        False, "Count each stop as two segments, closure and release.", bool, "--split-stops"
    )
    stops: Names = option(
        None, "Split these labels, in place of the known stops.", list[str], metavar="P,T,K", convert=listed
    )

    def __post_init__(self) -> None:
        if self.phones is not None and self.phones < 1:
            raise ValueError(f"phones must be at least 1, not {self.phones}")

    @property
    def given(self) -> dict[str, object]:
        """The options that are not at their defaults."""
        return {name: value for name, value in vars(self).items() if value is not getattr(Selection, name)}

    @property
    def splits(self) -> bool:
        """Whether stops are to be split."""
        return self.split_stops or bool(self.stops)

    def unsplit(self) -> "Selection":
        """The tokens to split. Words stay whole until it is known how many segments their phones make."""
        tier = "words" if self.tier is None and self.phones else self.tier
        return replace(self, tier=tier, phones=None, split_stops=False, stops=None)

    def channel_of(self, speaker: str) -> int | None:
        """The channel given for this speaker, or else for all."""
        if not isinstance(self.channel, Mapping):
            return self.channel
        channels = {fold(name): number for name, number in self.channel.items()}
        return channels.get(fold(speaker), channels.get("*"))
