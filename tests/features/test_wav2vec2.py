"""`wav2vec2` against transformers itself, with the real model where the hub can be reached."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.features.sets import wav2vec2
from cochlearn.pipeline import extract_features

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def save_small_model(folder, seed):
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(conv_dim=7 * [8], **sizes)).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return {"neural_model": str(folder), "neural_layer": 1, "jobs": 1}


@pytest.fixture
def tokens(tmp_path, babble):
    soundfile.write(tmp_path / "a.wav", babble(2), 16000, "FLOAT")
    # Frames are 20 ms apart, and the first stands for 2.5 to 22.5 ms.
    return pd.DataFrame({"path": str(tmp_path / "a.wav"), "start": [0.2025, 1.0025], "end": [0.5025, 1.3025]})


def test_the_real_model_gives_the_thirds_of_its_layer(tokens):
    """This pins version 1 of the set."""
    name = "facebook/wav2vec2-base-960h"
    try:
        model = transformers.AutoModel.from_pretrained(name).eval()
    except OSError:
        pytest.skip("the model is not to be had")
    x = soundfile.read(tokens["path"][0], dtype="float32")[0][: 98 * 320 + 400]
    with torch.no_grad():
        layer = model(torch.tensor((x - x.mean()) / x.std())[None], output_hidden_states=True).hidden_states[
            7
        ][0]
    expected = [layer[first : first + 15].reshape(3, 5, -1).mean(1).ravel() for first in (10, 50)]
    assert wav2vec2.SET.version == 1
    np.testing.assert_allclose(extract_features(tokens, "wav2vec2", jobs=1).features, expected, atol=5e-3)


def test_isolated_tokens_hear_nothing_around_them(tokens, tmp_path):
    options = save_small_model(tmp_path / "model", 0)
    before = [
        extract_features(tokens[:1], "wav2vec2", isolated=alone, **options).features
        for alone in (True, False)
    ]
    x = soundfile.read(tokens["path"][0])[0]
    soundfile.write(tokens["path"][0], np.r_[x[:9000], x[:9000:-1] ** 3], 16000, "FLOAT")
    after = [
        extract_features(tokens[:1], "wav2vec2", isolated=alone, **options).features
        for alone in (True, False)
    ]
    pd.testing.assert_frame_equal(before[0], after[0])
    assert not np.allclose(before[1], after[1], atol=1e-3)


def test_a_long_token_is_heard_in_pieces_and_a_tiny_one_whole(tmp_path, babble, monkeypatch):
    options, lengths, hidden = save_small_model(tmp_path / "model", 0), [], wav2vec2._hidden
    monkeypatch.setattr(
        wav2vec2, "_hidden", lambda x, settings: lengths.append(len(x)) or hidden(x, settings)
    )
    soundfile.write(tmp_path / "long.wav", np.tile(babble(2), 35), 16000)
    soundfile.write(tmp_path / "tiny.wav", babble(2)[2000:2160], 16000)
    found = extract_features(tmp_path, "wav2vec2", **options)
    assert found.skipped.empty
    assert max(lengths) < 25 * 16000 < 70 * 16000 < sum(lengths)
    thirds = found.features.iloc[0].to_numpy().reshape(3, -1)
    np.testing.assert_allclose(thirds, thirds[[1, 1, 1]], atol=0.05)  # the sound repeats


def test_the_cache_knows_the_model_and_the_layer(tokens, tmp_path, monkeypatch):
    options, calls, hidden = save_small_model(tmp_path / "model", 0), [], wav2vec2._hidden
    monkeypatch.setattr(wav2vec2, "_hidden", lambda *given: calls.append(1) or hidden(*given))
    first, again = (extract_features(tokens, "wav2vec2", **options).features for _ in range(2))
    pd.testing.assert_frame_equal(first, again)
    assert len(calls) == 1
    assert not np.allclose(
        extract_features(tokens, "wav2vec2", **options | {"neural_layer": 2}).features, first
    )
    assert not np.allclose(
        extract_features(tokens, "wav2vec2", **save_small_model(tmp_path / "model", 1)).features, first
    )


def test_a_wrong_model_or_layer_is_named(tokens, tmp_path):
    with pytest.raises(ValueError, match="must be from 0 to 2, not 7"):
        extract_features(tokens, "wav2vec2", **save_small_model(tmp_path / "model", 0) | {"neural_layer": 7})
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="empty: this model cannot be loaded"):
        extract_features(tokens, "wav2vec2", neural_model=str(tmp_path / "empty"))
