"""Speed of the Bayesian listeners, beside PyMC with nutpie and scikit-learn's discriminant analysis."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from ...classifiers import GaussianListener, IdealCompensator, Posterior
from ...classifiers.listeners.compensator.chains import bulk_ess
from ...corpora import synthetic_syntax
from .timing import Row, cpu_seconds, measure, peak_mb, peer

_CHAINS, _DRAWS = 4, 2000


def _pymc_model(table: pd.DataFrame) -> object:
    """The thesis's listing in PyMC, with the hidden labels summed out."""
    pm = peer("pymc")
    talker, cell = (table.groupby(by).ngroup().to_numpy() for by in ("talker", ["talker", "context"]))
    y, label = table["duration"].to_numpy(), table["voice"].to_numpy() - 1
    hidden = table["istest"].eq(1).to_numpy()
    with pm.Model() as model:
        raw = pm.Normal("raw", shape=len(set(talker)))
        anti_mu = pm.Deterministic(
            "anti_mu", pm.Normal("anti_mu_mu") + pm.HalfCauchy("anti_mu_sigma", 1) * raw
        )
        sigma = pm.HalfCauchy("sigma", 1, shape=2)
        offset = pm.Normal(
            "offset", pm.Normal("offset_mean"), pm.HalfCauchy("offset_scale", 1), shape=len(set(cell))
        )
        known = ~hidden
        mean = (1 - 2 * label[known]) * anti_mu[talker[known]] - offset[cell[known]]
        pm.Normal("labelled", mean, sigma[label[known]], observed=y[known])
        shifted, a = y[hidden] + offset[cell[hidden]], anti_mu[talker[hidden]]
        each = [pm.logp(pm.Normal.dist(sign * a, sigma[k]), shifted) for k, sign in enumerate((1, -1))]
        pm.Potential("hidden", pm.math.logaddexp(*each).sum())
    return model


def _sampling(name: str, table: pd.DataFrame) -> Row:
    """CPU seconds for 1000 effective draws of the worst parameter, warm-up included and compiling not."""
    train, test = table[table["istest"] == 0], table[table["istest"] == 1]
    listener = IdealCompensator("duration", talker="talker", context="context", model="thesis", draws=_DRAWS)

    def job() -> Posterior:
        return listener.fit(train, train["voice"]).posterior(test)

    ours = 1000 * cpu_seconds(job) / job().summary()["ess"].min()
    nutpie = peer("nutpie")
    compiled = nutpie.compile_pymc_model(_pymc_model(table))
    start = time.process_time()
    trace = nutpie.sample(compiled, draws=_DRAWS, chains=_CHAINS, cores=1, seed=0, progress_bar=False)
    seconds = time.process_time() - start
    names = ["anti_mu_mu", "anti_mu_sigma", "anti_mu", "sigma", "offset_mean", "offset_scale", "offset"]
    draws = np.concatenate(
        [trace.posterior[each].values.reshape(_CHAINS, _DRAWS, -1) for each in names], axis=2
    )
    peers = {"PyMC with nutpie": 1000 * seconds / bulk_ess(draws).min()}
    note = "seconds for 1000 effective draws (least bulk ESS), compiling aside"
    return Row("compensator, thesis model", name, ours, peers, peak_mb(job), note)


def _discriminant(n: int, cues: int, classes: int) -> Row:
    rng = np.random.default_rng(0)
    y = np.arange(n) % classes
    x = rng.normal(size=(classes, cues))[y] + rng.normal(size=(n, cues))
    peers = {
        "scikit-learn LDA": LinearDiscriminantAnalysis,
        "scikit-learn QDA": QuadraticDiscriminantAnalysis,
    }
    return measure(
        "Gaussian listener, fit and predict",
        f"synthetic, {n:,} tokens, {cues} cues, {classes} classes",
        lambda: GaussianListener().fit(x, y).predict_proba(x),
        {name: lambda kind=kind: kind().fit(x, y).predict_proba(x) for name, kind in peers.items()},
    )


def _default_model(talkers: int) -> Row:
    copies = [synthetic_syntax.tokens(seed) for seed in range(talkers // synthetic_syntax.TALKERS)]
    table = pd.concat([each.assign(speaker=each["speaker"] + f".{i}") for i, each in enumerate(copies)])
    held = table["speaker"].str.startswith("S1.")
    train, test = table[~held], table[held]
    listener = IdealCompensator("vowel_ms", talker="speaker", context="vowel", log=True)
    return measure(
        "compensator, default model, fit and predict",
        f"synthetic, {len(table):,} tokens, {talkers} talkers",
        lambda: listener.fit(train, train["label"]).predict_proba(test),
        {},
    )


def rows(data: Path | None, full: bool) -> Iterator[Row]:
    """The listeners' part of the speed suite."""
    if data:
        for case in ["sim", "coretta_voicing"][: 1 + full]:
            table = pd.read_csv(data / f"oracles/compensator/{case}_input.csv")
            yield _sampling(f"{case.replace('sim', 'synthetic')}, {len(table):,} tokens", table)
    else:
        table = synthetic_syntax.tokens().rename(columns={"speaker": "talker", "vowel": "context"})
        table["duration"], table["voice"] = np.log(table["vowel_ms"] / 1000), 1 + table["label"].eq("passive")
        yield _sampling(f"synthetic, {len(table)} tokens", table.assign(istest=table["talker"].eq("S1") * 1))
    for size in [(100, 4, 2), (2000, 6, 12), (100_000, 6, 12), (20_000, 60, 2)]:
        yield _discriminant(*size)
    for talkers in [8, 80, 800][: 2 + full]:
        yield _default_model(talkers)
