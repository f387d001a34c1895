"""How the kernel machines' loops are compiled."""

from ..runtime.compiled import compiler

_MATH = ("reassoc", "contract", "nsz", "arcp")  # lets sums vectorise, and keeps infinities
entry = compiler(*_MATH)
"""For a function that Python calls, or that several others do: it is then compiled only once."""
inner = compiler(*_MATH, cache=False)
"""For one that only other compiled functions call."""
