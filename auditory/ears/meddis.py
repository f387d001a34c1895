"""The prefix study's ear: gammatone filters and Meddis hair cells."""

from ..cochlea import Cochlea
from ..response import Ear, Response, Stimulus
from ..sound import RATE

RECOVERY = 4 * RATE // 10
"""Samples that the ear hears after a stimulus, since its rate dips and takes time to recover."""


def listen(stimulus: Stimulus) -> Response:
    cochlea = Cochlea(RATE, stimulus.n_channels, fibre=stimulus.fibre, gain=stimulus.gain)
    bands, last = stimulus.with_bands, stimulus.last + RECOVERY
    heard = cochlea.listen(stimulus.sound, stimulus.first, last, rate=bands, power=bands, summed=True)
    return heard._replace(power=heard.power[: stimulus.frames], rate=heard.rate[: stimulus.frames])


EAR = Ear("meddis", "a gammatone filterbank with Meddis hair cells", listen, version=1)
