import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from cochlearn.classifiers import MixtureListener

MEANS = {"s": {"female": 6058, "male": 5082}, "sh": {"female": 4186, "male": 3364}}
SDS = {"s": {"female": 701, "male": 726}, "sh": {"female": 561, "male": 404}}
BOUNDARIES = {0: 4075, 0.3: 4349, 0.6: 4751, 1: 5065}


@pytest.fixture
def listener():
    return MixtureListener.from_parameters(MEANS, SDS, cues=["cog"], group="gender", talker="talker")


def test_the_papers_pooled_listener():
    pooled = MixtureListener.from_parameters({"s": 5851.25, "sh": 4768.5}, {"s": 277.5, "sh": 255.25})
    assert pooled.boundary() == pytest.approx(5292.73, abs=0.005)
    assert pooled.predict_proba([[5500]])[0, 0] == pytest.approx(0.961646, abs=1e-6)


def test_boundaries(listener):
    for belief, hz in BOUNDARIES.items():
        assert listener.boundary({"female": belief, "male": 1 - belief}) == pytest.approx(hz, abs=1)


def test_boundaries_fitted_from_data(data):
    table = pd.read_csv(data / "cues/librispeech_sibilants.csv")
    fitted = MixtureListener(["cog_hz"], group="gender", priors="uniform").fit(table, table.phone)
    for belief, hz in BOUNDARIES.items():
        assert fitted.boundary({"female": belief}) == pytest.approx(hz, abs=3)


def test_every_way_to_state_a_belief(listener):
    new = pd.DataFrame({"cog": [4400.0, 4600, 4800], "talker": [1, 0, 1]})
    female = np.array([0.3, 0.9, 0.3])
    s, sh = (
        sum(
            p * norm.pdf(new.cog, MEANS[c][g], SDS[c][g])
            for g, p in [("female", female), ("male", 1 - female)]
        )
        for c in ("s", "sh")
    )
    for belief in [
        {"female": female, "male": 1 - female},
        {"gender": {"Female": female}},
        pd.DataFrame({"male": 1 - female, "female": female}),
        {0: {"female": 0.9}, 1: {"male": 0.7}},
        pd.DataFrame({"female": [0.9, 0.3]}, index=["0", "1"]),
    ]:
        np.testing.assert_allclose(listener.predict_proba(new, belief=belief)[:, 0], s / (s + sh))
    told = listener.predict_proba(new.assign(gender=" MALE"))
    np.testing.assert_allclose(told, listener.predict_proba(new, "male"))


@pytest.mark.parametrize(
    ("belief", "message"),
    [
        ({"woman": 1}, "names 'woman'"),
        ({"female": 30, "male": 70}, "sum to 1"),
        ({"female": [0.1, 0.2]}, "3 tokens but 2 beliefs"),
        ({"b": {"female": 1}}, "no belief for the talker 'a'"),
        (0.3, "by name"),
    ],
)
def test_a_bad_belief_is_refused(listener, belief, message):
    with pytest.raises(ValueError, match=message):
        listener.predict_proba(pd.DataFrame({"cog": [4e3, 5e3, 6e3], "talker": "a"}), belief)


def test_crossed_social_cues():
    shifts = {("f", "old"): 1, ("f", "young"): 3, ("m", "old"): 0, ("m", "young"): -1}
    means = {c: {g: base + shift for g, shift in shifts.items()} for c, base in [("s", 2), ("sh", 0)]}
    sds = {c: dict.fromkeys(shifts, 1) for c in means}
    crossed = MixtureListener.from_parameters(means, sds, cues="cog", group=["gender", "age"])
    new, density = pd.DataFrame({"cog": [2.5]}), norm.pdf(2.5, [2 + shift for shift in shifts.values()])
    belief = {"gender": {"f": 0.8}, "age": {"old": 0.25}}
    assert crossed.likelihood(new, belief)[0, 0] == pytest.approx(density @ [0.2, 0.6, 0.05, 0.15])
    partly_known = crossed.likelihood(new.assign(age="old"), {"gender": {"f": 0.8}})
    assert partly_known[0, 0] == pytest.approx(density @ [0.8, 0, 0.2, 0])
    inferred = crossed.infer_belief(new)
    assert crossed.likelihood(new, inferred)[0, 0] == pytest.approx(density @ inferred.iloc[0])


def test_inference_is_exact_bayes(listener):
    new = pd.DataFrame({"cog": [4500.0, 6400, 5200, 3000], "talker": list("aaab")})
    joint = np.array([[norm.pdf(new.cog[:3], MEANS[c][g], SDS[c][g]) for c in MEANS] for g in MEANS["s"]])
    belief = joint.sum(axis=1).prod(axis=1)
    belief /= belief.sum()
    np.testing.assert_allclose(listener.infer_belief(new).loc["a"], belief)
    expected = belief @ (joint[:, 0] / joint.sum(axis=1))
    np.testing.assert_allclose(listener.predict_proba(new)[:3, 0], expected)
    np.testing.assert_allclose(listener.predict_proba(new.assign(gender="male"), "infer")[:3, 0], expected)


def test_a_belief_is_recovered_from_responses(listener):
    truth = {"a": 0.0, "b": 0.3, "c": 0.6, "d": 1.0}
    stimuli = pd.DataFrame(
        [(v, hz) for v in truth for hz in range(3500, 6000, 250)], columns=["voice", "cog"]
    )
    p = listener.predict_proba(stimuli, {"female": stimuli.voice.map(truth)})
    counts = pd.DataFrame(100 * (0.9 * p + 0.05), columns=listener.classes_)
    fitted = listener.fit_belief(stimuli, counts, by="voice", lapse=0.1)
    np.testing.assert_allclose(fitted["female"], list(truth.values()), atol=0.002)
    trials = np.repeat(np.flatnonzero(stimuli.voice == "b"), 500)
    answers = np.where(np.random.default_rng(0).random(len(trials)) < p[trials, 0], "s", "sh")
    assert listener.fit_belief(stimuli.iloc[trials], answers)["female"].item() == pytest.approx(0.3, abs=0.04)
