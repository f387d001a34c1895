"""How kernels are compiled: without the interpreter's lock, and once, into Numba's cache on disk."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def compiler(*fastmath: str, cache: bool = True, inline: bool = False) -> Callable[[Function], Function]:
    """A decorator that compiles a function, with these of LLVM's fast-math flags.

    A function that only other kernels call needs no `cache`, since it becomes part of theirs.
    """
    options = {"cache": cache, "forceinline": inline, "fastmath": set(fastmath) or False}
    return cast("Callable[[Function], Function]", njit(nogil=True, error_model="numpy", **options))


kernel = compiler("contract")
"""A multiplication and an addition may become one instruction."""
summing_kernel = compiler("contract", "reassoc")
"""Sums may be reordered too, so that they can be vectorised."""
step = compiler(cache=False, inline=True)
"""A part of a kernel, which is inlined there."""
