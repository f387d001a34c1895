"""`prominence_ncm`: the prefix study's name for `prominence@rectifier`, which has no cochlear model."""

from dataclasses import replace

from . import prominence

SET = replace(prominence.SET.on("rectifier"), name="prominence_ncm")
