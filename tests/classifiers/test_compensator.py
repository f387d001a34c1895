import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from cochlearn.classifiers import ConvergenceError, IdealCompensator
from cochlearn.classifiers.listeners.compensator import chains
from cochlearn.classifiers.listeners.compensator.chains import Tokens
from cochlearn.classifiers.listeners.compensator.crossed.model import CrossedModel
from cochlearn.classifiers.listeners.compensator.thesis import ThesisModel
from cochlearn.corpora import synthetic_syntax

CELLS = {"talker": "speaker", "context": "vowel"}


@pytest.fixture(scope="module")
def split():
    table = synthetic_syntax.tokens().assign(y=lambda t: np.log(t.vowel_ms / 1000))
    return table[table.speaker != "S1"], table[table.speaker == "S1"]


@pytest.mark.parametrize("case", ["sim", "coretta_voicing", "vot"])
def test_the_thesis_model_agrees_with_stan(data, case):
    table, tokens, params = (
        pd.read_csv(data / f"oracles/compensator/{case}_{part}.csv") for part in ("input", "tokens", "params")
    )
    train, test = table[table.istest == 0], table.iloc[tokens.input_row]
    for seed in range(10):
        listener = IdealCompensator("duration", talker="talker", context="context", model="thesis")
        listener.set_params(random_state=seed).fit(train, train.voice)
        np.testing.assert_allclose(listener.predict_proba(test)[:, 0], tokens.p_class1, atol=0.03)
    ours = listener.posterior(test).summary(
        parameter=["anti_mu_mu", "anti_mu_sigma", "offset_mean", "offset_scale", "sigma"]
    )
    stan = params.set_index("name").loc[[*ours.parameter[:4], "sigma.1", "sigma.2"]].reset_index()
    assert ((ours["mean"] - stan["mean"]).abs() < 0.15 * stan.sd).all()
    np.testing.assert_allclose(ours.sd, stan.sd, rtol=0.15)


# Simulation-based calibration: draw parameters from the prior and data from them. The rank of each true value
# among the posterior draws must then be uniform, and the hidden labels' probabilities calibrated.


def design(rng, priors):
    """Three labelled talkers in two contexts, a new talker, and a new context with one token a talker."""
    k = len(priors)
    rows = [(t, v, label) for t in range(3) for v in range(2) for label in range(k) for _ in range(2)]
    rows += [(3, v, -1) for v in (0, 0, 0, 1, 1, 2)] + [(0, 2, -1), (1, 0, -1)]
    talkers, contexts, labels = np.array(rows).T
    return talkers, contexts, labels, np.where(labels < 0, rng.choice(k, len(rows), p=priors), labels)


def crossed_case(rng, k=3, d=2):
    priors, means = np.array([0.5, 0.3, 0.2]), np.array([[1.0, 0.5], [0, -1], [-1, 0.5]])
    talkers, contexts, labels, truth = design(rng, priors)
    common = stats.wishart.rvs(d, np.eye(d) * 10 / d, random_state=rng)
    sigmas = stats.invwishart.rvs(d + 11, common, size=k, random_state=rng)
    spreads = [
        stats.invwishart.rvs(d + 1, 4 * np.diag(rng.gamma(0.5, 0.5**2, d)), random_state=rng)
        for _ in range(4)
    ]
    talker, context, cell, gain = (
        rng.multivariate_normal(np.zeros(d), spread, size)
        for spread, size in zip(spreads, [4, 3, (4, 3), 4], strict=True)
    )
    mean = rng.normal(0, 1, d) + rng.normal(0, 3, (k, d))
    y = (
        mean[truth]
        + talker[talkers]
        + context[contexts]
        + cell[talkers, contexts]
        + gain[talkers] * means[truth]
    )
    y += np.einsum("nab,nb->na", np.linalg.cholesky(sigmas)[truth], rng.normal(size=y.shape))
    y[[0, 7, -4], [0, 1, 1]] = np.nan
    model = CrossedModel(Tokens(y, labels, talkers, contexts, priors), np.zeros(d), np.ones(d), means)
    # The contrasts are fixed, as the prior needs; the chains start from the training means, as in use.
    model.means = np.array([np.nanmean(y[labels == label], axis=0) for label in range(k)])
    true = {}
    for cue in range(d):
        for name, spread in zip(["talker", "context", "cell", "gain"], spreads, strict=True):
            true[f"{name}_sd", -1, -1, -1, cue] = np.sqrt(spread[cue, cue])
        true["sigma", -1, -1, 0, cue], true["mean", -1, -1, 1, cue] = (
            np.sqrt(sigmas[0, cue, cue]),
            mean[1, cue],
        )
        true["gain", 3, -1, -1, cue], true["talker", 3, -1, -1, cue] = gain[3, cue], talker[3, cue]
        true["offset", 3, 2, -1, cue] = -(talker[3] + context[2] + cell[3, 2])[cue]
    return model, true, truth[labels < 0]


def thesis_case(rng):
    priors = np.array([0.5, 0.5])
    talkers, contexts, labels, truth = design(rng, priors)
    (mu, mean), (mu_sigma, scale, *sigma) = rng.normal(size=2), np.abs(rng.standard_cauchy(4))
    anti_mu, offset = rng.normal(mu, mu_sigma, 4), rng.normal(mean, scale, (4, 3))
    y = rng.normal((1 - 2 * truth) * anti_mu[talkers], np.array(sigma)[truth]) - offset[talkers, contexts]
    shared = {"anti_mu_mu": mu, "anti_mu_sigma": mu_sigma, "offset_mean": mean, "offset_scale": scale}
    true = {(name, -1, -1, -1, 0): value for name, value in shared.items()}
    true |= {("sigma", -1, -1, 1, 0): sigma[1], ("anti_mu", 3, -1, -1, 0): anti_mu[3]}
    true["offset", 3, 2, -1, 0] = offset[3, 2]
    return ThesisModel(Tokens(y[:, None], labels, talkers, contexts, priors)), true, truth[labels < 0]


@pytest.mark.parametrize("case", [crossed_case, thesis_case])
def test_simulation_based_calibration(case, runs=300):
    rng, ranks, surprises = np.random.default_rng(0), [], []
    for _ in range(runs):
        model, true, hidden = case(rng)
        state, raw = model.start(rng), np.empty((19, model.size))
        proba = np.zeros((len(hidden), len(model.tokens.priors)))
        model.advance(state, rng, 10, raw, proba.copy())
        model.advance(state, rng, 25, raw, proba)
        draws, keys = model.parameters(raw)
        ranks.append([(draws[:, keys.index(key)] < value).sum() for key, value in true.items()])
        # The true label must be as probable as one drawn from the posterior. A second chain gives that draw,
        # since a chain's Monte Carlo error would agree with itself.
        state, other = model.start(rng), np.zeros_like(proba)
        model.advance(state, rng, 10, raw, other.copy())
        model.advance(state, rng, 2, raw, other)
        proba, other = (each / each.sum(axis=1, keepdims=True) for each in (proba, other))
        surprises.append((proba[np.arange(len(hidden)), hidden] - (proba * other).sum(axis=1)).mean())
    p = [stats.chisquare(np.bincount(column // 2, minlength=10)).pvalue for column in np.array(ranks).T]
    print(f"{len(p)} quantities, least p {min(p):.3f}; labels p {stats.ttest_1samp(surprises, 0).pvalue:.3f}")
    assert min(p) > 0.01 / len(p), dict(zip(true, p, strict=True))
    assert stats.ttest_1samp(surprises, 0).pvalue > 0.01


@pytest.mark.parametrize("model", ["thesis", "crossed"])
def test_a_chain_leaves_the_mirrored_mode(model):
    rng = np.random.default_rng(0)
    talkers, truth = np.repeat(np.arange(6), 40), np.arange(240) % 2
    y = rng.normal(1 - 2 * truth, 0.15)[:, None]
    tokens = Tokens(y, np.where(talkers == 5, -1, truth), talkers, 0 * talkers, np.array([0.5, 0.5]))
    means = np.array([[1.0], [-1]])
    sampler = ThesisModel(tokens) if model == "thesis" else CrossedModel(tokens, 0, np.ones(1), means)
    state, proba = sampler.start(rng), np.zeros((40, 2))
    if model == "thesis":
        state[sampler.shared + 5] = -1
    else:
        state.effects[-1] = -2
        state.fit[-2:] = -means
    sampler.advance(state, rng, 2000, np.empty((1, 1)), proba)
    assert (proba[np.arange(40), truth[-40:]] > 0.9 * 2000).all()


def test_the_same_answer_in_any_unit(split):
    answers = []
    for scale, shift in [(1, 0), (1e-3, 0), (40, 1e4)]:
        train, test = (each.assign(y=each.vowel_ms * scale + shift) for each in split)
        answers.append(IdealCompensator("y", **CELLS).fit(train, train.label).predict_proba(test))
    np.testing.assert_allclose(answers[1:], [answers[0]] * 2, atol=1e-6)


@pytest.mark.parametrize("model", ["thesis", "crossed"])
def test_the_posterior_recovers_a_new_talkers_offset(split, model):
    train, test = split
    listener = IdealCompensator("y", model=model, **CELLS).fit(train, train.label)
    test = test.assign(y=test.y + 0.2, vowel=test.vowel.replace("AE", "new"))
    posterior = listener.posterior(test)
    np.testing.assert_allclose(posterior.proba, listener.predict_proba(test))
    assert (posterior.proba.idxmax(axis=1) == test.label).mean() > 0.75
    offsets = posterior.summary(parameter="offset", talker="S1").set_index("context")
    assert (offsets.r_hat < 1.02).all() and (offsets.ess > 400).all()
    assert (offsets.lower < offsets["mean"]).all() and (offsets["mean"] < offsets.upper).all()
    np.testing.assert_allclose(posterior.compensated.y, test.y + test.vowel.map(offsets["mean"]))
    assert (
        posterior.compensated.y.groupby(test.vowel).mean().std() < 0.05 < test.groupby("vowel").y.mean().std()
    )
    assert set(listener.posterior().summary(parameter="offset").talker) == set(train.speaker)


def test_stated_priors_and_missing_cues(split):
    train, test = split
    listener = IdealCompensator("y", **CELLS).fit(train, train.label)
    test = test[(test.label == "active") | (test.pair % 4 == 0)].copy()
    test.iloc[0, -1] = np.nan
    stated = listener.predict_proba(test, priors={"passive": 0.2, "active": 0.8})
    np.testing.assert_allclose(stated[0], [0.8, 0.2])
    assert stated[:, 0].mean() == pytest.approx(0.8, abs=0.07)


def test_a_wild_token_does_not_spoil_the_others(split):
    train, test = split
    listener = IdealCompensator("y", **CELLS).fit(train, train.label)
    spoilt = pd.concat([test, test[:2].assign(y=[3, -1e4])])
    np.testing.assert_allclose(listener.predict_proba(spoilt)[:-2], listener.predict_proba(test), atol=0.05)
    far = test.assign(y=test.y + np.log(1000))  # a whole talker in another unit is no stray
    assert listener.score(far, far.label) > 0.75


def test_chains_that_disagree_run_longer_or_fail(split):
    train, test = split
    listener = IdealCompensator("y", model="thesis", draws=50, tolerance=0.004, **CELLS).fit(
        train, train.label
    )
    assert listener.posterior(test).proba_error.to_numpy().max() <= 0.004
    with pytest.raises(ConvergenceError, match="could not settle"):
        listener.set_params(max_sweeps=50).predict_proba(test)


def test_a_stuck_chain_is_never_averaged_in():
    class Stuck:
        shared, states = 1, iter([0.9, 0.9, 0.9, 0.7])

        def start(self, rng):
            return next(self.states)

        def advance(self, state, rng, thin, draws, proba):
            draws[:] = rng.normal(size=draws.shape)
            proba += len(draws) * thin * np.array([state, 1 - state])

    with pytest.raises(ConvergenceError):
        chains.sample(
            Stuck(), (1, 2), columns=1, chains=4, draws=100, tolerance=0.02, max_sweeps=1000, seed=0
        )


def test_diagnostics_of_an_autoregressive_chain():
    draws = signal.lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 20_000, 1)), axis=1)
    assert chains.bulk_ess(draws)[0] == pytest.approx(80_000 * 0.2 / 1.8, rel=0.1)
    assert chains.r_hat(draws)[0] < 1.002
    assert chains.r_hat(draws + np.array([0, 0, 0, 2])[:, None, None])[0] > 1.1
    assert chains.r_hat(draws * np.array([1, 1, 1, 4])[:, None, None])[0] > 1.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "thesis", "cues": ["y", "pair"]}, "one cue and two classes"),
        ({"cues": ["one"]}, "never varies"),
        ({"talker": "who"}, "no column 'who'"),
        ({"chains": 1}, "2 chains"),
        ({"model": "stan"}, "model must be"),
    ],
)
def test_bad_input_is_named(split, options, message):
    with pytest.raises(ValueError, match=message):
        IdealCompensator(**{"cues": "y"} | options).fit(split[0].assign(one=1), split[0].label)


def test_a_damaged_state_is_refused(split):
    state = IdealCompensator("y", **CELLS).fit(split[0], split[0].label).to_state()
    with pytest.raises(ValueError, match="damaged"):
        IdealCompensator.from_state(state | {"talkers": state["talkers"] * 2})


@pytest.mark.filterwarnings("ignore:.*their ranks")
@pytest.mark.parametrize("cues", [3, 12, 30])
def test_a_few_dozen_tokens_with_skewed_constant_and_repeated_cues_converge(cues):
    rng, labels = np.random.default_rng(cues), np.arange(36) % 2
    values = rng.lognormal(0, 1.5, (36, cues))
    values[:, 0] = rng.normal(6 * labels, 1)
    values[:, 1], values[:30, 2] = 2 * values[:, 0], 0
    table = pd.DataFrame(values).add_prefix("x").assign(talker=np.repeat(list("abcdef"), 6))
    listener = IdealCompensator(talker="talker").fit(table[:30], labels[:30])
    restored = IdealCompensator.from_state(listener.to_state())
    assert restored.ridge_ == listener.ridge_ > 0
    assert np.mean(restored.predict(table[30:]) == labels[30:]) > 0.8
