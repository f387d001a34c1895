"""The listeners' accuracy in designs that `compare` does not run.

python -m cochlearn.benchmarks.listener_accuracy $COCHLEARN_DATA
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from ..classifiers import CentredListener, IdealCompensator
from ..reports import markdown_table


def against_stan(data: Path, seeds: int = 200) -> pd.DataFrame:
    """The largest gap between the thesis model's token probabilities and Stan's, over many seeds."""
    rows = []
    for case in ("sim", "coretta_voicing", "vot"):
        table, stan = (
            pd.read_csv(data / f"oracles/compensator/{case}_{end}.csv") for end in ("input", "tokens")
        )
        train, test = table[table["istest"] == 0], table.iloc[stan["input_row"]]
        listener = IdealCompensator("duration", talker="talker", context="context", model="thesis")
        gaps = []
        for seed in range(seeds):
            listener.set_params(random_state=seed).fit(train, train["voice"])
            gaps.append(np.abs(listener.predict_proba(test)[:, 0] - stan["p_class1"]).max())
        rows.append({"case": case, "seeds": seeds, "largest_gap": max(gaps)})
    return pd.DataFrame(rows)


def small_and_uneven_batches(data: Path, repeats: int = 20, seed: int = 0) -> pd.DataFrame:
    """Coretta's voicing with each talker held out, and heard only in part. Every batch is heard alone."""
    table, rng = pd.read_csv(data / "cues/coretta2019_english_durations.csv"), np.random.default_rng(seed)
    table["y"], cell = np.log(table["vowel_ms"] / 1000), ["vowel", "syllables"]
    listeners = {
        "centred": CentredListener(),
        "thesis": IdealCompensator(model="thesis", draws=500, tolerance=0.02),
        "default": IdealCompensator(),
    }
    found = defaultdict(list)
    for talker, own in table.groupby("talker"):
        train = table[table["talker"] != talker]
        for listener in listeners.values():
            listener.set_params(cues="y", talker="talker", context=cell).fit(train, train["voicing"])
        seeds = rng.integers(2**31, size=repeats)
        for repeat in range(repeats):
            turn = repeat % 10  # ten batches use each of a cell's twenty tokens equally often
            shuffled = own.sample(frac=1, random_state=seeds[repeat // 10])
            place = (shuffled.groupby([*cell, "voicing"]).cumcount() + turn) % 10
            common, rare = np.roll(["voiced", "voiceless"], repeat).tolist()
            uneven = shuffled[place < np.where(shuffled["voicing"] == common, 8, 2)]
            batches = {
                "two a cell, at random": (shuffled[shuffled.groupby(cell).cumcount() // 2 == turn], None),
                "two a cell, one of each class": (shuffled[place == 0], None),
                "80/20, prior not stated": (uneven, None),
                "80/20, prior stated": (uneven, {common: 0.8, rare: 0.2}),
            }
            for design, (batch, priors) in batches.items():
                for name, listener in listeners.items():
                    p = listener.predict_proba(batch, priors=priors)[:, 0]
                    found[design, name].extend(np.where(batch["voicing"] == "voiced", p, 1 - p))
    rows = [(*key, len(p), np.mean(np.array(p) > 0.5), -np.log(p).mean()) for key, p in found.items()]
    return pd.DataFrame(rows, columns=["batch", "listener", "tokens", "accuracy", "log_loss"])


if __name__ == "__main__":
    with_stan = [against_stan] if Path(sys.argv[1], "oracles").is_dir() else []  # those runs are not public
    for study in (*with_stan, small_and_uneven_batches):
        print(markdown_table(study(Path(sys.argv[1]))), flush=True)
