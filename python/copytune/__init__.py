# SPDX-License-Identifier: Apache-2.0
"""Batches of CUDA copies, made the way that `copytune probe` found fastest on this host.

This package calls libcopytune and libcopytune-cuda, which its wheel holds. Without
them the lookups answer by the fixed rule, reason() says so, and the copies raise UnavailableError.
Importing it loads neither library, nor CUDA, nor any array framework.
"""

from ._copy import available, copy, copy_addresses, copy_batch, copy_blocks, load_kernel
from ._library import CudaError, UnavailableError
from ._move import to_device, to_host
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
