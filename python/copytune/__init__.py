# SPDX-License-Identifier: Apache-2.0
"""Batches of CUDA copies, made the way that `copytune probe` found fastest on this host.

This package calls libcopytune and libcopytune-cuda, which its wheel holds. Without
them the lookups answer by the fixed rule, reason() says so, and the copies raise UnavailableError.
Importing it loads neither library, nor CUDA, nor any array framework.
"""

import sys
from typing import TYPE_CHECKING

from ._library import CudaError, UnavailableError
from ._policy import (
    ANY_DEVICE,
    DEFAULT_THRESHOLD,
    FLAG_OVERLAP,
    choose,
    flags,
    reason,
    reload,
    threshold,
    threshold_source,
)
from ._words import Goal, Route, Source, Strategy

if TYPE_CHECKING or "t" not in sys.abiflags:
    from ._copy import available, copy, copy_addresses, copy_batch, copy_blocks, load_kernel
    from ._move import to_device, to_host
else:

    def __getattr__(name: str) -> object:
        """In free-threaded Python the extension turns the GIL on, so it loads only for a copy."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import _copy, _move

        globals()[name] = getattr(_move if name in ("to_device", "to_host") else _copy, name)
        return globals()[name]


__version__ = "1.2.0"

__all__ = [
    "ANY_DEVICE",
    "DEFAULT_THRESHOLD",
    "FLAG_OVERLAP",
    "CudaError",
    "Goal",
    "Route",
    "Source",
    "Strategy",
    "UnavailableError",
    "available",
    "choose",
    "copy",
    "copy_addresses",
    "copy_batch",
    "copy_blocks",
    "flags",
    "load_kernel",
    "reason",
    "reload",
    "threshold",
    "threshold_source",
    "to_device",
    "to_host",
]
