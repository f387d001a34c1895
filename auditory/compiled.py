"""How kernels are compiled: without the interpreter's lock, and once, into Numba's cache on disk."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """Numba's own cache sets up the whole compiler, SciPy's LAPACK included, before it loads anything.

    That is a quarter of a short `extract`. Finished kernels of plain loops need only the allocator.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def _compile(function: Function, fastmath: set[str]) -> Function:
    dispatcher: Any = njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)  # pyright: ignore[reportCallIssue, reportArgumentType]
    dispatcher._cache = _QuickCache(function)
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile a function. A multiplication and an addition may become one instruction."""
    return _compile(function, {"contract"})


def summing_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered, so that they can be vectorised."""
    return _compile(function, {"contract", "reassoc"})
