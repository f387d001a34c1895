"""Each group of columns responds as its name says. The expected values follow from how the sound is made."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
import soundfile

from cochlearn.features import FeatureSettings
from cochlearn.pipeline import extract_features

FS = 16000
PAUSE = np.zeros(FS // 2)
SHAPES = ["auditory", "cochlear"]
TEN_DB = 10**0.5  # as a ratio of amplitudes
LOUDER = 10**0.3  # what 10 dB does to loudness, by Stevens's law


def times(seconds):
    return np.arange(round(seconds * FS)) / FS


def tone(seconds, hertz=1000):
    return 0.03 * np.sin(2 * np.pi * hertz * times(seconds))


def voice(seconds, semitones=(0, 0)):
    """Ten harmonics, whose pitch glides between two numbers of semitones above 150 Hz."""
    phase = 2 * np.pi * np.cumsum(150 * 2 ** (np.linspace(*semitones, len(times(seconds))) / 12)) / FS
    return 0.03 * sum(np.sin(k * phase) / k for k in range(1, 11))


def shaped(seconds, decibels):
    """A buzz at 50 Hz whose spectrum is `decibels(hertz, progress)`, where progress runs from 0 to 1."""
    t, hertz = times(seconds), np.arange(50, 8000, 50)[:, None]
    waves = np.sin(2 * np.pi * hertz * t + np.pi * (hertz / 50) ** 2 / len(hertz))
    return 0.003 * (10 ** (decibels(hertz, t / seconds) / 20) * waves).sum(axis=0)


def hiss(seconds):
    return shaped(seconds, lambda hertz, _: np.where(hertz > 4500, 0, -200))


def silence(seconds):
    return 0 * times(seconds)


def syllable(height=1.0, seconds=0.1):
    return height * voice(seconds) * np.hanning(len(times(seconds)))


def erbs(hertz):
    """Glasberg and Moore's ERB-number scale."""
    return 21.4 * np.log10(1 + 0.00437 * hertz)


def mels(hertz):
    """Slaney's mel scale."""
    return np.where(hertz < 1000, hertz * 0.015, 15 + 27 * np.log(hertz / 1000) / np.log(6.4))


def group(table, prefix):
    """The numbered columns with a prefix, as (tokens, columns)."""
    found = table.filter(regex=rf"^{prefix}\d+$").to_numpy()
    assert found.size
    return found


def rises(values):
    return bool((np.diff(values) > 0).all())


def peaks_on_the_diagonal(values):
    """Whether token n is greatest in column n, and column n in token n, with no ties."""
    own, rest = np.diag(values), np.where(np.eye(len(values)), -np.inf, values)
    return bool((own > rest.max(axis=0)).all() and (own > rest.max(axis=1)).all())


@pytest.fixture
def measure(tmp_path):
    """Measure sounds as the tokens of one recording. A triple is a token between its two neighbours."""
    numbers = count()

    def run(name, *sounds, **settings):
        pieces, spans = [PAUSE], []
        for sound in sounds:
            before, token, after = sound if isinstance(sound, tuple) else ([], sound, [])
            start = sum(map(len, pieces)) + len(before)
            spans.append((start / FS, (start + len(token)) / FS))
            pieces += [before, token, after, PAUSE]
        soundfile.write(path := tmp_path / f"{next(numbers)}.wav", np.concatenate(pieces), FS, "FLOAT")
        tokens = pd.DataFrame(spans, columns=["start", "end"]).assign(path=str(path))
        found = extract_features(tokens, name, FeatureSettings(**settings), jobs=1, cache=False)
        return found.features.rename(columns=lambda column: column.removeprefix(f"{name}."))

    return run


@pytest.mark.parametrize(
    ("name", "k"), [*((name, k) for name in SHAPES for k in range(7)), *(("mfcc", k) for k in range(13))]
)
def test_a_cepstrum_follows_the_ripple_with_its_number_of_half_cycles(measure, name, k):
    def ripple(hertz):
        if name == "mfcc":
            return np.cos(np.pi * k * mels(hertz) / mels(np.array(8000)))
        return np.cos(np.pi * k * ((erbs(hertz) - erbs(60)) / (erbs(3600) - erbs(60))).clip(0, 1))

    def growing(sign):
        return shaped(0.3, lambda hertz, progress: sign * (2 + 4 * progress) * ripple(hertz))

    table = measure(name, growing(1), growing(-1))
    change = table[:1] - table[1:].to_numpy()
    own = group(change, f"c{k}_")[0]
    assert rises([0, *own])
    others = [abs(group(change, f"c{j}_").mean()) for j in range(13 if name == "mfcc" else 7) if j != k]
    assert own.mean() > 2 * max(others)


@pytest.mark.parametrize(("name", "step"), [("auditory", 10), ("cochlear", 10), ("mfcc", 10 * 40**0.5)])
def test_c0_is_the_level_in_decibels(measure, name, step):
    """An orthonormal cosine transform of 40 mel bands multiplies their mean by the root of 40."""
    buzz = shaped(0.3, lambda hertz, _: 0 * hertz)
    table = measure(name, buzz, TEN_DB * buzz, level=100)  # every band far above the threshold of hearing
    quiet, loud = group(table, "c0_")
    assert loud - quiet == pytest.approx(step, rel=0.05)


@pytest.mark.parametrize("name", SHAPES)
def test_hiss_and_low_columns_hear_their_own_bands(measure, name):
    table = measure(name, tone(0.3, 300), hiss(0.3), TEN_DB * hiss(0.3))
    hum, quiet, loud = group(table, "hiss_db_")
    assert (quiet > hum + 20).all()
    assert loud - quiet == pytest.approx(10, abs=0.5)
    assert rises(group(table, "hiss_rate_").T)
    hum, quiet, _ = group(table, "low_rate_")
    assert (hum > quiet + 3).all()


@pytest.mark.parametrize(
    ("name", "prefix", "sound"),
    [
        *((name, prefix, hiss) for name in SHAPES for prefix in ("hiss_db_", "hiss_rate_")),
        *((name, prefix, voice) for name in SHAPES for prefix in ("low_rate_", "c0_")),
        *(("auditory", f"beat{width}ms_", voice) for width in (16, 32)),
        *(("sketch", f"{width}ms_", voice) for width in (8, 16, 32, 64)),
        ("mfcc", "c0_", voice),
        ("energy", "", voice),
    ],
)
def test_a_burst_shows_most_in_the_frame_that_holds_it(measure, name, prefix, sound):
    frames = 10 if name in ("sketch", "energy") else 6
    tokens = [np.r_[silence(0.1 * n), sound(0.1), silence(0.1 * (frames - 1 - n))] for n in range(frames)]
    values = group(measure(name, *tokens), prefix)
    assert peaks_on_the_diagonal(values)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize(
    ("moved", "still", "start", "end", "other"),
    [("low", "high", 350, 550, 2000), ("high", "low", 1300, 1900, 350)],
)
def test_a_centroid_follows_its_formant_in_erb_steps(measure, name, moved, still, start, end, other):
    def vowel(first, last):
        def spectrum(hertz, progress):
            places = erbs(first) + (erbs(last) - erbs(first)) * progress, erbs(other)
            return 10 * np.log10(1e-5 + sum(np.exp(-2 * (erbs(hertz) - place) ** 2) for place in places))

        return shaped(0.4, spectrum)

    table = measure(name, vowel(start, start), vowel(end, end), vowel(start, end))
    low, high, glide = group(table, f"{moved}_centroid_")
    # A band cuts off the filters' skirts, which draws its centroid toward its middle.
    assert high - low == pytest.approx(erbs(end) - erbs(start), rel=0.2)
    assert (glide - low) / (high - low) == pytest.approx((np.arange(6) + 0.5) / 6, abs=0.07)
    assert np.ptp(group(table, f"{still}_centroid_"), axis=0).max() < 0.5


@pytest.mark.parametrize("name", [*SHAPES, "mfcc"])
def test_the_durations_are_the_tokens(measure, name):
    seconds = np.array([0.1, 0.2, 0.45])
    table = measure(name, *map(voice, seconds))
    assert table["log_duration"].to_numpy() == pytest.approx(np.log(seconds))
    assert table["root_duration"].to_numpy() == pytest.approx(np.sqrt(seconds))


@pytest.mark.parametrize("name", [*SHAPES, "mfcc"])
def test_a_whole_clip_lasts_as_long_as_its_sound(measure, name):
    table = measure(name, np.r_[silence(0.2), voice(0.3), silence(0.1)], isolated=True)
    assert np.exp(table["log_duration"].item()) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("delay", [0, 0.1, 0.2])
def test_the_onsets_wait_for_the_voice(measure, name, delay):
    onsets = group(measure(name, np.r_[hiss(0.2)[: round(delay * FS)] / 10, voice(0.4 - delay)]), "onset_")[0]
    assert onsets**2 == pytest.approx(delay + np.array([0.1, 0.3, 0.5]) * (0.4 - delay), abs=0.012)


def test_loudness_adds_up_over_time_and_grows_with_level(measure):
    table = measure("auditory", voice(0.2), voice(0.4), TEN_DB * voice(0.2))
    plain, longer, louder = np.exp(table["log_loudness"])
    assert (longer / plain, louder / plain) == pytest.approx((2, LOUDER), rel=0.03)


@pytest.mark.parametrize(("side", "other"), [("before", "after"), ("after", "before")])
def test_a_louder_neighbour_lowers_the_contrast_on_its_side_and_within_its_reach(measure, side, other):
    def beside(near, far):
        """One unbroken tone. Its level changes a little way from the token, because the filters ring."""
        away = 0.4 - times(1) if side == "before" else times(1) - 0.6
        sound = tone(1) * np.interp(away, [0.005, 0.02, 0.165, 0.18], [1, near, near, far])
        return tuple(np.split(sound, [round(0.4 * FS), round(0.6 * FS)]))

    table = measure("auditory", beside(1, 1), beside(TEN_DB, TEN_DB), beside(1, TEN_DB))
    lowered, half_lowered = 1 / (1 + LOUDER), 1 / (1 + (1 + LOUDER) / 2)
    expected = {
        f"mean_over_{side}150ms": [0.5, lowered, 0.5],
        f"peak_over_{side}150ms": [0.5, lowered, 0.5],
        f"mean_over_{side}300ms": [0.5, lowered, half_lowered],
        f"peak_over_{side}300ms": [0.5, lowered, lowered],
    }
    for column, values in expected.items():
        assert table[column].tolist() == pytest.approx(values, abs=0.03), column
    assert table.filter(like=f"_over_{other}").to_numpy() == pytest.approx(0.5, abs=0.03)


def test_a_short_loud_neighbour_counts_in_the_peak_more_than_in_the_mean(measure):
    neighbour = np.r_[silence(0.05), TEN_DB * tone(0.03), silence(0.3)]
    table = measure("auditory", (neighbour[::-1], tone(0.2), neighbour))
    assert (table.filter(like="peak_over").to_numpy() < 0.45).all()
    assert (table.filter(like="mean_over").to_numpy() > 0.55).all()


def test_next_hears_a_beat_60_120_or_180_ms_after_the_token(measure):
    sounds = [([], voice(0.1), np.r_[silence(at - 0.02), syllable(2, 0.04)]) for at in (0.06, 0.12, 0.18)]
    alone, *followed = group(measure("auditory", voice(0.1), *sounds), "next_")
    assert peaks_on_the_diagonal(followed - alone)


@pytest.mark.parametrize("name", ["auditory", "pitch"])
def test_the_rises_are_the_steps_of_pitch_at_the_edges(measure, name):
    tunes = [(0, 4, 1), (5, 2, 7), (3, 3, 3)]
    table = measure(name, *(tuple(voice(0.3, (note, note)) for note in tune) for tune in tunes))
    assert table[["rise_into", "rise_out_of"]].to_numpy() == pytest.approx(np.diff(tunes), abs=0.4)


def test_semitones_follow_a_rising_and_a_falling_tone(measure):
    """The long level tone sets the recording's median."""
    level, rising, falling = group(
        measure("pitch", voice(2), voice(0.5, (1, 6)), voice(0.5, (0, -5))), "semitones_"
    )
    assert level == pytest.approx(0, abs=0.2)
    assert rising == pytest.approx(np.arange(5) + 1.5, abs=0.2)
    assert falling == pytest.approx(-np.arange(5) - 0.5, abs=0.2)


def test_voiced_is_the_share_of_the_token_with_a_pitch(measure):
    noise = np.random.default_rng(0).normal(0, 0.02, FS // 2)
    table = measure("pitch", voice(0.5), np.r_[voice(0.5), noise], noise)
    assert table["voiced"].tolist() == pytest.approx([1, 0.5, 0], abs=0.07)


def test_energy_is_the_mean_square_to_the_power_0_3(measure):
    """With this calibration a signal is in the model's own units."""
    heights = np.arange(1, 11)
    values = measure("energy", np.concatenate([h * tone(0.02) for h in heights]), calibration=30)
    assert values.to_numpy()[0] == pytest.approx(((0.03 * heights) ** 2 / 2) ** 0.3, rel=0.01)


@pytest.mark.parametrize(
    ("name", "prefix", "widths"), [("sketch", "", [8, 16, 32, 64]), ("auditory", "beat", [16, 32])]
)
def test_a_wider_sketch_spreads_a_beat_further(measure, name, prefix, widths):
    frames = 10 if name == "sketch" else 6
    token = np.r_[silence(0.065), syllable(seconds=0.02), silence(0.03 * frames - 0.085)]
    table = measure(name, token)
    beats = np.array([group(table, f"{prefix}{width}ms_")[0] for width in widths])
    assert rises(-beats[:, 2])
    assert rises(beats[:, 1] / beats[:, 2])


@pytest.mark.parametrize("name", ["prominence", "prominence_ncm"])
def test_prominence_lists_the_beats_around_the_greatest(measure, name):
    def beats(*heights):
        return np.concatenate([np.r_[silence(0.2), syllable(height), silence(0.2)] for height in heights])

    heights = [0.2, 0.3, 0.45, 0.65, 1.5, 0.8, 0.55, 0.37, 0.25]
    table = measure(name, beats(*heights), beats(1), beats(0.4, 1), beats(1, 0.4), silence(0.5))
    assert list(table.columns[3:6]) == ["before1", "peak", "after1"]
    nine, *others = table.to_numpy()
    assert rises([0, *nine[:5]])
    assert rises([0, *nine[:3:-1]])
    assert [np.flatnonzero(row).tolist() for row in others] == [[4], [3, 4], [4, 5]]  # silence is skipped


@pytest.mark.parametrize("share", [0.1, 0.5, 0.7])
def test_spectral_moments_of_two_tones_are_those_of_a_biased_coin(measure, share):
    """`share` of the power is at 3,000 Hz and the rest at 1,000 Hz."""
    sound = ((1 - share) ** 0.5 * tone(0.2, 1000) + share**0.5 * tone(0.2, 3000)) * np.hanning(FS // 5)
    variance = share * (1 - share)
    expected = {
        "cog": 1000 + 2000 * share,
        "spread": 2000 * variance**0.5,
        "skew": (1 - 2 * share) / variance**0.5,
        "kurtosis": 1 / variance - 6,
    }
    assert measure("spectral", sound).iloc[0].to_dict() == pytest.approx(expected, rel=1e-3, abs=1e-3)


def test_durations_are_the_segments_in_order_without_pauses(tmp_path):
    soundfile.write(path := tmp_path / "words.wav", voice(1), FS)
    edges, texts = [0, 0.05, 0.2, 0.27, 0.4, 0.45, 0.55, 0.85, 1], ["S", "AA", "M", "", "S", "", "AA", "M"]
    intervals = "".join(f'{a}\n{b}\n"{t}"\n' for a, b, t in zip(edges, edges[1:], texts, strict=False))
    header = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n1\n<exists>\n1\n'
    path.with_suffix(".TextGrid").write_text(f'{header}"IntervalTier"\n"phones"\n0\n1\n8\n{intervals}')
    tokens = pd.DataFrame({"path": str(path), "start": [0, 0.4], "end": [0.27, 1]})
    found = extract_features(tokens, "durations", jobs=1, cache=False).features
    assert found.to_numpy() == pytest.approx(np.array([[0.05, 0.15, 0.07], [0.05, 0.3, 0.15]]))
