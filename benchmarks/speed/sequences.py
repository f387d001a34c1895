"""The warping kernel and its machines beside dtaidistance and scikit-learn, and what `sequence` costs."""

import tempfile
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

from ...classifiers import WarpingRVM, WarpingSVM, warped_distances
from ...corpora import load_tokens, read_audio
from ...features import FeatureSettings
from ...features.sets.sequence import FRAMES, LAYOUT, PARTS
from ...pipeline import extract_features
from ...runtime.types import Floats
from .speech import write_corpus
from .timing import Row, command, cpu_seconds, measure, peak_mb, peer


def _theirs(sequences: Floats) -> Floats:
    matrix = peer("dtaidistance.dtw_ndim").distance_matrix_fast
    return matrix(sequences, window=6, parallel=False, inner_dist="euclidean")


def _kernel(count: int) -> Row:
    A, size = np.random.default_rng(0).normal(size=(count, 16, 18)), f"{count} synthetic sequences, 16 × 18"
    return measure(
        "Warping, band ±5", size, lambda: warped_distances(A, A, 5), {"dtaidistance": lambda: _theirs(A)}
    )


def _extraction(table: Path, output: Path) -> Iterator[Row]:
    new, old = (
        partial(extract_features, table, name, jobs=1, cache=False) for name in ("sequence", "auditory")
    )
    yield measure("sequence, function", table.name, new, {"auditory": old})
    ours, theirs = (
        command("extract", table, "-f", name, "-o", output, "--no-cache", "--jobs", 1, runs=3)
        for name in ("sequence", "auditory")
    )
    yield Row("sequence, command", table.name, ours.cpu, {"auditory": theirs.cpu}, ours.peak_mb)


def _machines(table: Path, full: bool) -> Iterator[Row]:
    found, random = extract_features(table, "sequence", jobs=1, cache=False), np.random.RandomState(0)
    X, tokens = found.features.to_numpy(), found.tokens
    y, groups = (tokens.get(name, tokens.index % n).to_numpy() for name, n in (("label", 2), ("speaker", 9)))

    def script(rows: Floats) -> object:
        frames = rows[:, PARTS["spectrum"].columns].reshape(len(rows), -1, FRAMES).swapaxes(1, 2)
        distances = _theirs(np.ascontiguousarray(frames[:, :, 4:22]))
        return SVC(kernel="precomputed").fit(np.exp(-distances / distances.mean()), y[: len(rows)])

    note = "The peer warps one part, and has no tuning or calibration."
    for size in sorted({min(len(X), 200), len(X)}):
        for machine in (WarpingRVM, WarpingSVM):
            fit = partial(machine(LAYOUT).fit, X[:size], y[:size], groups[:size])
            peers = {"dtaidistance and SVC": partial(script, X[:size])}
            yield measure(f"{machine.__name__} fit", f"{size:,} tokens", fit, peers, note)
    for size in (5_000, 50_000)[: 1 + full]:
        rows = np.arange(size) % len(X)
        many = X[rows] + 0.3 * X.std(axis=0) * random.standard_normal((size, X.shape[1]))
        fit = partial(WarpingRVM(LAYOUT).fit, many, y[rows], groups[rows])
        note = f"The rows take {many.nbytes / 1e6:,.0f} MB besides."
        yield Row("WarpingRVM fit", f"{size:,} synthetic copies", cpu_seconds(fit, 0), {}, peak_mb(fit), note)


def _neural(table: Path) -> Row:
    torch, settings = peer("torch"), FeatureSettings()
    model, paths = (
        peer("transformers").AutoModel.from_pretrained(settings.neural_model),
        load_tokens(table)["path"],
    )

    def script() -> None:
        with torch.inference_mode():
            for path in paths.unique():
                model(torch.from_numpy(read_audio(path)[0])[None], output_hidden_states=True)

    job = partial(extract_features, table, "wav2vec2", jobs=1, cache=False)
    return measure("wav2vec2, function", "4 sentences", job, {"transformers script": script})


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    yield from map(_kernel, (50, 400))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if data:
            tables = [data / "speech" / "stress.csv", data / "speech" / "digits.csv"]
        else:
            tables = [write_corpus(folder / "corpus", None, 100, 5.0, 16000)]
        for table in tables:
            yield from _extraction(table, folder / "out.parquet")
        yield from _machines(tables[0], full)
        if full and find_spec("transformers"):
            yield _neural(write_corpus(folder / "few", data, 4, 5.0, 16000))
