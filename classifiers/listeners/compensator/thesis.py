"""The ideal compensator exactly as in Knutsen (2021, appendix B), and its Gibbs sampler.

For a token of talker t in context v, of the first or second class (sign s = +1 or -1)::

    cue + offset[t, v] ~ Normal(s * anti_mu[t], sigma[class])
    anti_mu[t] ~ Normal(anti_mu_mu, anti_mu_sigma)       offset[t, v] ~ Normal(offset_mean, offset_scale)

The two means are Normal(0, 1) and the four scales half-Cauchy(0, 1). A state, and a draw, is one vector:
the six numbers of `_SHARED`, each talker's anti_mu, then each cell's offset. Labelled tokens enter only
through the count, sum and sum of squares of each cell and class.
"""

from math import exp, log, sqrt

import numpy as np

from ....runtime.compiled import compiler
from .chains import Tokens

_SHARED = ("anti_mu_mu", "anti_mu_sigma", "offset_mean", "offset_scale", "sigma", "sigma")
_MU, _MU_SIGMA, _MEAN, _SCALE, _SIGMA, _TALKERS = 0, 1, 2, 3, 4, 6


class ThesisModel:
    """The thesis's model of some tokens with one cue and two classes."""

    shared = _TALKERS

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        cells, self.cell_talkers, self.cell_contexts = tokens.cells
        y, hidden = tokens.values[:, 0], tokens.labels < 0
        n_cells, self.n_talkers = len(self.cell_talkers), int(self.cell_talkers[-1]) + 1
        self.size = _TALKERS + self.n_talkers + n_cells
        index = (2 * cells + tokens.labels)[~hidden]
        moments = [np.bincount(index, y[~hidden] ** power, 2 * n_cells) for power in range(3)]
        order = np.argsort(cells[hidden], kind="stable")
        self.data = (
            np.stack(moments, axis=1).reshape(n_cells, 2, 3),
            np.searchsorted(self.cell_talkers, np.arange(self.n_talkers + 1)),
            np.searchsorted(cells[hidden][order], np.arange(n_cells + 1)),
            y[hidden][order],
            order,
            float(np.log(max(tokens.priors[0], 1e-300) / max(tokens.priors[1], 1e-300))),
        )
        first, second = (y[tokens.labels == k].mean() for k in range(2))
        self.half_gap = (first - second) / 2
        signs = np.array([1, -1, tokens.priors[0] - tokens.priors[1]])[tokens.labels]
        self.centres = np.bincount(cells, y - signs * self.half_gap) / np.bincount(cells)
        self.spread = (y - signs * self.half_gap)[~hidden].std() or 1.0

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """A state scattered about the centred solution."""
        state = self.spread * np.exp(rng.normal(0, 0.5, self.size))
        offsets = _TALKERS + self.n_talkers
        state[_TALKERS:offsets] = self.half_gap * np.exp(rng.normal(0, 0.3, self.n_talkers))
        state[offsets:] = rng.normal(-self.centres, self.spread / 2)
        state[_MU], state[_MEAN] = self.half_gap, -self.centres.mean()
        return state

    def advance(
        self, state: np.ndarray, rng: np.random.Generator, thin: int, draws: np.ndarray, proba: np.ndarray
    ) -> None:
        """See `chains.Model`."""
        _advance(state, rng, thin, draws, proba, *self.data)

    def parameters(self, draws: np.ndarray) -> tuple[np.ndarray, list[tuple[str, int, int, int, int]]]:
        """The draws, and each column's name, talker, context, class and cue (-1 for none)."""
        keys = [(name, -1, -1, max(i - _SIGMA, -1), 0) for i, name in enumerate(_SHARED)]
        keys += [("anti_mu", t, -1, -1, 0) for t in range(self.n_talkers)]
        keys += [("offset", t, v, -1, 0) for t, v in zip(self.cell_talkers, self.cell_contexts, strict=True)]
        return draws, keys


@compiler()
def _hidden_likelihood(
    y: np.ndarray, first: int, last: int, offset: float, anti_mu: float, w1: float, w2: float, odds: float
) -> float:
    """The log likelihood of one cell's hidden tokens with their labels summed out, less a constant."""
    total, product = 0.0, 1.0
    for i in range(first, last):
        one = odds - 0.5 * w1 * (y[i] + offset - anti_mu) ** 2
        two = -0.5 * w2 * (y[i] + offset + anti_mu) ** 2
        total += one if one > two else two
        product *= 1 + exp(-abs(one - two))  # one logarithm serves hundreds of tokens
        if product > 1e300:
            total, product = total + log(product), 1.0
    return total + log(product)


@compiler()
def _collapsed(log_sigma: float, evidence: np.ndarray) -> tuple[float, float, float]:
    """The log posterior of log anti_mu_sigma with every anti_mu, anti_mu_mu and offset integrated out.

    `evidence` holds the precision and the precision-weighted mean of each talker's likelihood for anti_mu.
    Also returns those two numbers for the posterior of anti_mu_mu.
    """
    variance = exp(2 * log_sigma)
    precision, weighted, total, product = 1.0, 0.0, 0.0, 1.0
    for t in range(len(evidence)):
        keep = 1 / (1 + evidence[t, 0] * variance)
        precision += evidence[t, 0] * keep
        weighted += evidence[t, 1] * keep
        total += evidence[t, 1] ** 2 * variance * keep
        product *= keep
        if product < 1e-200:
            total, product = total + log(product), 1.0
    total += weighted**2 / precision + log(product / precision / (1 + variance) ** 2)
    return 0.5 * total + log_sigma, precision, weighted


@compiler()
def _half_cauchy_scale(rng: np.random.Generator, scale: float, n: float, squares: float) -> float:
    """Redraw a scale given `n` deviations' sum of squares, through an inverse-gamma auxiliary."""
    auxiliary = -log(1 - rng.random()) / (1 + 1 / scale**2)
    return sqrt((auxiliary + abs(squares) / 2) / rng.standard_gamma((n + 1) / 2))


@compiler()
def _advance(
    state: np.ndarray,
    rng: np.random.Generator,
    thin: int,
    draws: np.ndarray,
    proba: np.ndarray,
    labelled: np.ndarray,  # (cells, class, count | sum | sum of squares)
    cells_of: np.ndarray,  # where each talker's cells start
    hidden_of: np.ndarray,  # where each cell's hidden tokens start
    y: np.ndarray,
    rows: np.ndarray,  # each hidden token's row in `proba`
    prior_odds: float,
) -> None:
    n_talkers, n_cells = len(cells_of) - 1, len(labelled)
    anti_mu, offsets = state[_TALKERS : _TALKERS + n_talkers], state[_TALKERS + n_talkers :]
    moments, evidence, cell = labelled.copy(), np.empty((n_talkers, 2)), np.empty((n_cells, 4))
    for sweep in range(len(draws) * thin):
        w1, w2 = 1 / state[_SIGMA] ** 2, 1 / state[_SIGMA + 1] ** 2
        w_offset, mean = 1 / state[_SCALE] ** 2, state[_MEAN]
        odds = prior_odds + 0.5 * log(w1 / w2)

        for t in range(n_talkers):
            if hidden_of[cells_of[t]] == hidden_of[cells_of[t + 1]]:
                continue
            # The sign flip. A talker with hidden labels has a mirrored mode, which Gibbs steps never leave.
            a = anti_mu[t]
            gain = -2 * a * state[_MU] / state[_MU_SIGMA] ** 2
            for c in range(cells_of[t], cells_of[t + 1]):
                first, last, o = hidden_of[c], hidden_of[c + 1], offsets[c]
                gain += _hidden_likelihood(y, first, last, o, -a, w1, w2, odds)
                gain -= _hidden_likelihood(y, first, last, o, a, w1, w2, odds)
                gain -= 2 * a * w1 * (labelled[c, 0, 1] + labelled[c, 0, 0] * o)
                gain += 2 * a * w2 * (labelled[c, 1, 1] + labelled[c, 1, 0] * o)
            if log(1 - rng.random()) < gain:
                a = anti_mu[t] = -a

            for c in range(cells_of[t], cells_of[t + 1]):
                first, last, o = hidden_of[c], hidden_of[c + 1], offsets[c]
                # A cell has other modes too, one class's distance away. Small cells are the likely jumpers.
                if labelled[c, 0, 0] + labelled[c, 1, 0] == 0 and rng.random() * (last - first) < 1:
                    new = o + (2 * a if rng.random() < 0.5 else -2 * a)
                    gain = 0.5 * w_offset * ((o - mean) ** 2 - (new - mean) ** 2)
                    gain += _hidden_likelihood(y, first, last, new, a, w1, w2, odds)
                    gain -= _hidden_likelihood(y, first, last, o, a, w1, w2, odds)
                    if log(1 - rng.random()) < gain:
                        o = new
                # The hidden labels.
                for k in range(2):
                    for power in range(3):
                        moments[c, k, power] = labelled[c, k, power]
                for i in range(first, last):
                    p = 1 / (1 + exp(0.5 * (w1 * (y[i] + o - a) ** 2 - w2 * (y[i] + o + a) ** 2) - odds))
                    proba[rows[i], 0] += p
                    proba[rows[i], 1] += 1 - p
                    k = int(rng.random() >= p)
                    moments[c, k, 0] += 1
                    moments[c, k, 1] += y[i]
                    moments[c, k, 2] += y[i] ** 2

        # With the offsets integrated out, each talker has one Gaussian likelihood for anti_mu.
        for t in range(n_talkers):
            precision = weighted = 0.0
            for c in range(cells_of[t], cells_of[t + 1]):
                n1, n2 = w1 * moments[c, 0, 0], w2 * moments[c, 1, 0]
                r1, r2 = w1 * moments[c, 0, 1] + n1 * mean, w2 * moments[c, 1, 1] + n2 * mean
                variance = 1 / (n1 + n2 + w_offset)
                precision += n1 + n2 - (n1 - n2) ** 2 * variance
                weighted += r1 - r2 - (n1 - n2) * (r1 + r2) * variance
                cell[c, 0], cell[c, 1], cell[c, 2], cell[c, 3] = n1 + n2, n1 - n2, r1 + r2, variance
            evidence[t, 0], evidence[t, 1] = precision, weighted

        # Slice-sample log anti_mu_sigma by shrinking a wide interval; then anti_mu_mu and each anti_mu.
        now = log(state[_MU_SIGMA])
        height = _collapsed(now, evidence)[0] + log(1 - rng.random())
        low = now - 6 * rng.random()
        high = low + 6
        while True:
            new = low + (high - low) * rng.random()
            density, precision, weighted = _collapsed(new, evidence)
            if not density < height:
                break
            low, high = (new, high) if new < now else (low, new)
        state[_MU_SIGMA], w_mu = exp(new), exp(-2 * new)
        state[_MU] = (weighted + sqrt(precision) * rng.standard_normal()) / precision
        precision, weighted = 1.0, -mean  # of the step in offset_mean, with the offsets integrated out
        for t in range(n_talkers):
            own = evidence[t, 0] + w_mu
            anti_mu[t] = (evidence[t, 1] + w_mu * state[_MU] + sqrt(own) * rng.standard_normal()) / own
            for c in range(cells_of[t], cells_of[t + 1]):
                cell[c, 2] = cell[c, 1] * anti_mu[t] - cell[c, 2]  # the cell's pull on its offset
                precision += cell[c, 0] * w_offset * cell[c, 3]
                weighted += cell[c, 2] * w_offset * cell[c, 3]
        step = (weighted + sqrt(precision) * rng.standard_normal()) / precision
        mean = state[_MEAN] = mean + step

        # The offsets' deviations and their scale, which is then redrawn with the standardised deviations
        # held fixed: that keeps it moving when it is near zero.
        squares = precision = weighted = 0.0
        for c in range(n_cells):
            pull = cell[c, 2] - cell[c, 0] * step
            deviation = offsets[c] = pull * cell[c, 3] + sqrt(cell[c, 3]) * rng.standard_normal()
            squares += deviation**2
            precision += cell[c, 0] * deviation**2
            weighted += pull * deviation
        scale = _half_cauchy_scale(rng, state[_SCALE], float(n_cells), squares)
        stretch = (weighted + sqrt(precision) * rng.standard_normal()) / precision
        if rng.random() * (1 + (stretch * scale) ** 2) > 1 + scale**2:
            stretch = 1.0
        state[_SCALE] = scale * abs(stretch)
        for c in range(n_cells):
            offsets[c] = mean + stretch * offsets[c]

        for k in range(2):
            n = squares = 0.0
            for t in range(n_talkers):
                for c in range(cells_of[t], cells_of[t + 1]):
                    shift = offsets[c] - (1 - 2 * k) * anti_mu[t]
                    n += moments[c, k, 0]
                    squares += moments[c, k, 2] + shift * (2 * moments[c, k, 1] + shift * moments[c, k, 0])
            state[_SIGMA + k] = _half_cauchy_scale(rng, state[_SIGMA + k], n, squares)

        row = sweep // thin
        for j in range(draws.shape[1]):
            draws[row, j] = state[j]
