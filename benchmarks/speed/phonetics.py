"""`align`, `-f stops`, `-f formants` and `segment` through each interface, in CPU seconds."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from ...corpora import Interval, Tier, align_corpus, load_corpus, load_tokens, write_textgrid
from ...features import Features
from ...pipeline import extract_features, segment
from ..stops.fitting.synthetic import synthetic
from . import phonetic_scripts
from .timing import Row, Usage, command, measure, peer, process

_MATCH = {"stops": "^[PTKBDG]$", "formants": "^[AEIOU]"}


def _command_row(task: str, about: str, runs: list[Usage], peers: Mapping[str, tuple[object, ...]]) -> Row:
    costs = {
        name: min(process("-P", phonetic_scripts.__file__, *arguments).cpu for _ in runs)
        for name, arguments in peers.items()
    }
    return Row(f"{task}, command", about, min(each.cpu for each in runs), costs, runs[-1].peak_mb)


def _extraction(name: str, corpus: Path, scratch: Path) -> Iterator[Row]:
    table, output = scratch / "tokens.csv", scratch / "out.csv"
    found = load_corpus(corpus, tier="phones", match=_MATCH[name]).tokens
    found[["path", "start", "end"]].to_csv(table, index=False)
    # A transformer refuses a stop that has no VOT, so all are timed on the tokens that have values.
    measured = extract_features(table, name, jobs=1, cache=False).tokens
    measured[["path", "start", "end"]].to_csv(table, index=False)
    tokens, task = load_tokens(table), f"-f {name}"
    about = f"{len(tokens):,} tokens"
    scripts = {"Praat Burg": ("formants", table, scratch / "praat.csv")} if name == "formants" else {}
    peers = dict.fromkeys(scripts, partial(phonetic_scripts.formants, table, scratch / "praat.csv"))
    yield measure(
        f"{task}, function", about, partial(extract_features, table, name, jobs=1, cache=False), peers
    )
    yield measure(f"{task}, transformer", about, partial(Features(name).fit_transform, tokens), peers)
    runs = [command("extract", table, "-f", name, "-o", output, "--no-cache", "--jobs", 1) for _ in range(3)]
    yield _command_row(task, about, runs, scripts)


def _annotation(
    job: Callable[..., object], name: str, corpus: Path, about: str, scratch: Path
) -> Iterator[Row]:
    """Each run has a new output folder, since `align` keeps what it finds."""
    fresh, output = partial(tempfile.mkdtemp, dir=scratch), scratch / "phones.csv"
    scripts = {"pocketsphinx": ("align", corpus, output)} if name == "align" else {}
    peers = dict.fromkeys(scripts, partial(phonetic_scripts.align, corpus, output))
    yield measure(f"{name}, function", about, lambda: job(corpus, fresh(), jobs=1), peers)
    yield _command_row(
        name, about, [command(name, corpus, "-o", fresh(), "--jobs", 1) for _ in range(2)], scripts
    )


def _sentences(data: Path, count: int, folder: Path) -> None:
    """Copy so many of LibriSpeech's, from as many readers as may be, with transcripts and TextGrids."""
    files = sorted((data / "speech" / "librispeech_stress").glob("*/*.flac"))
    folder.mkdir()
    for file in files[:: len(files) // count][:count]:
        for suffix in (".flac", ".lab", ".TextGrid"):
            shutil.copy(file.with_suffix(suffix), folder)


def _synthetic(count: int, folder: Path) -> None:
    """Write so many recordings of ten synthetic closures, each labelled as a stop before a vowel."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    for n in range(count):
        tokens, phones, origin = [synthetic(rng) for _ in range(10)], [], 0.0
        for token in tokens:
            start, end = origin + token.start, origin + token.end
            phones += [Interval(start, end, "T"), Interval(end, end + 0.08, "AA1")]
            origin += len(token.x) / token.fs
        x = np.concatenate([token.x for token in tokens])
        soundfile.write(folder / f"{n}.wav", 0.9 * x / np.abs(x).max(), tokens[0].fs)
        write_textgrid([Tier("phones", phones)], folder / f"{n}.TextGrid")


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    peer("parselmouth")
    for count in (1, 170 if full else 50):
        with tempfile.TemporaryDirectory() as name:
            scratch, corpus = Path(name), Path(name, "corpus")
            if data:
                _sentences(data, count, corpus)
            else:
                _synthetic(count, corpus)
            about = "1 recording" if count == 1 else f"{count} recordings"
            for features in _MATCH:
                yield from _extraction(features, corpus, scratch)
            yield from _annotation(segment, "segment", corpus, about, scratch)
            if data:  # the aligner needs real speech
                yield from _annotation(align_corpus, "align", corpus, about, scratch)
