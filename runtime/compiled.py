"""How kernels are compiled: without the interpreter's lock, and once, into Numba's cache on disk."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import binding
from numba import config, njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., object])


def _target(settings: Any) -> tuple[str, frozenset[str]]:
    """The processor that Numba compiles for, and its features: this one's, unless Numba is told otherwise."""
    name = settings.CPU_NAME or binding.get_host_cpu_name()
    if settings.CPU_FEATURES is not None:
        return name, frozenset(each[1:] for each in settings.CPU_FEATURES.split(",") if each.startswith("+"))
    try:
        found = [feature for feature, present in binding.get_host_cpu_features().items() if present]
    except RuntimeError:  # LLVM cannot ask on every system
        found = []
    return name, frozenset(each for each in found if settings.ENABLE_AVX or not each.startswith("avx"))


PROCESSOR, FEATURES = _target(config)
_MARK = f"{zlib.crc32(' '.join([binding.get_process_triple(), PROCESSOR, *sorted(FEATURES)]).encode()):08x}"


def compiler(*fastmath: str, cache: bool = True, inline: bool = False) -> Callable[[Function], Function]:
    """A decorator that compiles a function, with these of LLVM's fast-math flags.

    A function that only other kernels call needs no `cache`, since it becomes part of theirs. It is
    quicker to compile, and a call from Python would run it uncompiled.
    """
    options = {"error_model": "numpy", "forceinline": inline, "fastmath": set(fastmath) or False}
    options["no_cfunc_wrapper"] = True  # no kernel is passed as a value, and this saves a tenth of compiling

    def decorate(function: Function) -> Function:
        if not cache:
            return register_jitable(**options)(function)
        # Numba names a function's cache files after it and numbers them without a lock, so two processors
        # that compile at once can each be left with the other's code. Under different names they cannot.
        function.__qualname__ += f"_{_MARK}"
        return cast("Function", njit(nogil=True, cache=True, **options)(function))

    return decorate


kernel = compiler("contract")
"""A multiplication and an addition may become one instruction."""
summing_kernel = compiler("contract", "reassoc")
"""Sums may be reordered too, so that they can be vectorised."""
step = compiler(cache=False, inline=True)
"""A part of a kernel, which is inlined there."""


def pasted(function: Function) -> Function:
    """A long part that is called in one place. It is compiled once, as its caller's own text, not twice."""
    return cast("Function", njit(inline="always")(function))
