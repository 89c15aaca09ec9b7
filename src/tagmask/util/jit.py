"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, cast

import numba

# Lets loops vectorise, but keeps NaN and infinity, which mark invalid points.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a serial kernel that releases the GIL, so that a thread pool can run many at once."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba found no writable folder for its cache
        return cast(Function, numba.njit(**options)(function))
