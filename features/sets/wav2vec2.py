"""`wav2vec2`: embeddings from a pretrained model, as a ceiling for what the signal holds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...auditory.sound import RATE
from ...runtime.types import Floats, Singles
from ..catalogue import FeatureSet
from ..frames import divide, numbered, part_means
from ..passage import Passage
from ..settings import FeatureSettings

Pretrained = Any
"""One of transformers' objects, whose class depends on the model."""

_PARTS = 3
# Attention grows with the square of its input, so a longer passage is heard in pieces. Both are in frames.
_PIECE, _MARGIN = 1000, 100


@contextmanager
def _loading(name: str) -> Iterator[Pretrained]:
    """transformers, kept quiet about the layers that are left out, and with its failures in one line."""
    if not (find_spec("transformers") and find_spec("torch")):
        raise ValueError('wav2vec2 needs transformers and torch: pip install ".[neural]"')
    import transformers

    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    if not sys.stderr.isatty():
        logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield transformers
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise ValueError(f"{name}: this model cannot be loaded ({cause}); check --neural-model") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def _files(name: str) -> tuple[tuple[str, int, int], ...]:
    """What tells one state of a model's folder from another."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    return tuple((file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in files)


@lru_cache(maxsize=4)
def _config(name: str, layer: int, files: tuple) -> Pretrained:
    with _loading(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if not hasattr(config, "conv_stride"):
        raise ValueError(f"{name}: this is not a model of waveforms, such as wav2vec 2.0, HuBERT or WavLM")
    if not 0 <= layer <= config.num_hidden_layers:
        raise ValueError(f"{name}: --neural-layer must be from 0 to {config.num_hidden_layers}, not {layer}")
    # Later layers need not run. One more stays, since some models normalise the last one's output.
    config.num_hidden_layers = min(layer + 1, config.num_hidden_layers)
    return config


@lru_cache(maxsize=1)
def _model(name: str, layer: int, files: tuple) -> tuple[Pretrained, Pretrained]:
    config = _config(name, layer, files)
    with _loading(name) as transformers:
        model = transformers.AutoModel.from_pretrained(name, config=config, trust_remote_code=False)
        return model.float().eval(), transformers.AutoFeatureExtractor.from_pretrained(
            name, trust_remote_code=False
        )


def _choice(settings: FeatureSettings) -> tuple[str, int, tuple]:
    return settings.neural_model, settings.neural_layer, _files(settings.neural_model)


def fingerprint(settings: FeatureSettings) -> str:
    """The model's revision on the hub, or the state of its folder."""
    from huggingface_hub import try_to_load_from_cache

    name, _, files = _choice(settings)
    return ascii(files or try_to_load_from_cache(name, "config.json"))


def wav2vec2_names(settings: FeatureSettings) -> list[str]:
    size = _config(*_choice(settings)).hidden_size
    return [name for part in numbered("part", _PARTS) for name in numbered(f"{part}_", size)]


def _hidden(x: Singles, settings: FeatureSettings) -> Singles:
    """The layer's output for a waveform: (frames, units)."""
    import torch

    model, prepare = _model(*_choice(settings))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # recordings are shared among the cores, and sums must not depend on how many
    try:
        with torch.inference_mode():
            given = prepare(x, sampling_rate=RATE, return_tensors="pt").input_values
            return model(given, output_hidden_states=True).hidden_states[settings.neural_layer][0].numpy()
    finally:
        torch.set_num_threads(threads)


def wav2vec2(passage: Passage, spans: Floats) -> Floats:
    """The layer's mean in each third of the token. Only the pieces that hold a token are heard."""
    config = _config(*_choice(passage.settings))
    hop = prod(config.conv_stride)
    window = 1 + sum((size - 1) * prod(config.conv_stride[:n]) for n, size in enumerate(config.conv_kernel))
    start = max(passage.first, 0)
    frames = max((passage.last - start - window) // hop + 1, 1)
    # In frames, each of which stands for the middle of its window.
    edges = (divide(spans, _PARTS) * RATE + passage.first - start - (window - hop) / 2) / hop
    edges = edges.clip(np.arange(_PARTS + 1) * 1e-3, frames - np.arange(_PARTS + 1)[::-1] * 1e-3)
    scale = np.float32(0.05 / (passage.rms or 1))  # the usual recording level, for a model that keeps it
    sums = np.zeros((len(spans), _PARTS, config.hidden_size))
    for first in range(0, frames, _PIECE):
        inside = edges.clip(first, first + _PIECE)
        if (shares := np.diff(inside) / np.diff(edges)).any():
            low, high = max(first - _MARGIN, 0), min(first + _PIECE + _MARGIN, frames)
            x = passage.sound.read(start + low * hop, start + (high - 1) * hop + window) * scale
            sums += shares[:, :, None] * part_means(_hidden(x, passage.settings), inside - low)
    return sums.reshape(len(spans), -1)


SET = FeatureSet(
    "wav2vec2",
    "the mean output of one layer of a pretrained speech model in each third of the token",
    wav2vec2_names,
    wav2vec2,
    version=1,
    libraries=("torch", "transformers"),
    fingerprint=fingerprint,
    caveat="wav2vec2 is a pretrained model that knows words, so it can score by recognising them. "
    "Take it as a ceiling for what the signal holds, and not as what an ear hears.",
)
