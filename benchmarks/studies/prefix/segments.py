"""Each segment's duration by class, with intervals that allow for words and speakers."""

from math import nan

import numpy as np
import pandas as pd
from scipy import linalg, optimize, sparse, stats

from ....corpora.stops.symbols import closed_by
from ....features.sets.durations import segment_labels
from ....pipeline import Extraction
from ....reports import Report, intervals
from ....runtime.types import Floats

SHARE = "[s] as a share of [ɪs]"
_PAPER = ["first consonant", "vowel", "[s]", "closure", "VOT"]


def mixed_difference(values: Floats, second: np.ndarray, groups: list[np.ndarray]) -> tuple[float, float]:
    """The second class's mean less the first's, and its standard error, with an intercept for each group.

    This is `values ~ second + (1 | group) + ...`, fitted by restricted maximum likelihood.
    """
    count, codes = len(values), [pd.factorize(each)[0] for each in groups]
    columns = [sparse.csc_array((np.ones(count), (np.arange(count), each))) for each in codes]
    fixed = sparse.csc_array(np.column_stack([np.ones(count), second, values - values.mean()]))
    design = sparse.hstack([*columns, fixed])
    products, sizes = (design.T @ design).toarray(), [each.max() + 1 for each in codes]
    random = sum(sizes)

    def factor(spreads: Floats) -> Floats:
        """Cholesky's factor of the penalised normal equations, which holds all the estimates."""
        scale = np.append(np.repeat(spreads, sizes), np.ones(3))
        return linalg.cholesky(products * np.outer(scale, scale) + np.diag(np.arange(random + 3) < random))

    def deviance(spreads: Floats) -> float:
        logs = np.log(np.diag(factor(spreads)))
        return 2 * logs[:-1].sum() + 2 * (count - 2) * logs[-1]

    spreads = np.full(len(sizes), 0.5)
    if sizes:
        spreads = optimize.minimize(
            deviance, spreads, method="Nelder-Mead", bounds=[(-100, 100)] * len(sizes)
        ).x
    upper = factor(spreads)
    return upper[-2, -1] / upper[-2, -2], upper[-1, -1] / np.sqrt(count - 2) / upper[-2, -2]


def _measures(found: Extraction) -> pd.DataFrame:
    """Milliseconds, under the paper's names if the segments are the paper's, and the percentage of [s]."""
    measures = 1000 * found.features[found.columns("durations")]
    usual = pd.DataFrame(segment_labels(found.tokens, found.settings)).mode().iloc[0].tolist()
    names = [f"segment {number + 1}" for number in range(len(usual))]
    if len(usual) < 3 or usual[2].lower() != "s":
        return measures.set_axis(names, axis=1)
    known = 5 if len(usual) == 5 and closed_by(usual[3]) else 3
    measures = measures.set_axis(_PAPER[:known] + names[known:], axis=1)
    return measures.assign(**{SHARE: 100 * measures["[s]"] / (measures["vowel"] + measures["[s]"])})


def by_class(found: Extraction) -> pd.DataFrame:
    """A row for each segment: each class's mean and median, and the difference with its 95% interval."""
    tokens, rows = found.tokens, []
    first, second = sorted(tokens["label"].unique())
    groups = [tokens[name] for name in ("word", "speaker") if name in tokens and tokens[name].nunique() > 1]
    # The class belongs to the word, so it is words that the difference is tested on.
    by_word = "word" in tokens and tokens["word"].ne("").all()
    df = (tokens["word"].nunique() if by_word else len(tokens)) - 2
    for name, values in _measures(found).items():
        own = values.groupby(tokens["label"])
        row = {"segment": name, "unit": "%" if name == SHARE else "ms"}
        row |= {
            f"{kind}_{each}": own.agg(kind)[each] for kind in ("mean", "median") for each in (first, second)
        }
        difference, error = own.mean().diff().iloc[1], nan
        if df > 0 and own.std().max() > 1e-6:
            later = (tokens["label"] == second).to_numpy()
            difference, error = mixed_difference(
                values.to_numpy(), later, [each.to_numpy() for each in groups]
            )
        reach = stats.t.ppf(0.975, df) * error
        row |= {"difference": difference, "ci_low": difference - reach, "ci_high": difference + reach}
        rows.append(row | {"df": df, "p": 2 * stats.t.sf(abs(difference / error), df)})
    return pd.DataFrame(rows)


def printed(table: pd.DataFrame) -> pd.DataFrame:
    """The table of `by_class`, as it is shown."""
    means = table.filter(regex="^mean_").rename(columns=lambda name: name.removeprefix("mean_"))
    shown = {
        "Segment": table["segment"] + " (" + table["unit"] + ")",
        **{f"Mean, {name}": values for name, values in means.items()},
        " − ".join(means.columns[::-1]): table["difference"],
        "95% interval": intervals(table["ci_low"], table["ci_high"], 1),
    }
    return pd.DataFrame(shown)


def add_segments(report: Report, found: Extraction, table: pd.DataFrame) -> None:
    """The section on what the segments were, and how long."""
    report.heading("The segments")
    for note in found.notes:
        report.paragraph(note)
    caption = (
        "Durations by class. The difference is that of a mixed model with an intercept for each word and "
        "each speaker, as far as they are known, so it need not equal the difference of the means. Its "
        f"interval is from t with {table['df'].iloc[0]} degrees of freedom, and is not corrected for the "
        "number of segments. segments.csv also has the medians."
    )
    shown = printed(table)
    report.table(shown, caption, formats=dict.fromkeys(shown.columns[1:4], ".1f")).data("segments", table)
