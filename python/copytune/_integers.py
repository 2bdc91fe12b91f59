# SPDX-License-Identifier: Apache-2.0
"""Arrays of addresses or sizes, in whatever form they are given."""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable
from typing import Any

Integers = Iterable[int]


def pack(values: Any, name: str) -> array[int]:
    """A copy of `values` as size_t. A buffer or a CPU tensor costs no Python for each entry."""
    if hasattr(type(values), "__cuda_array_interface__") and not getattr(values, "is_cpu", False):
        raise TypeError(f"{name} must be in host memory")
    if (torch := sys.modules.get("torch")) and torch.is_tensor(values):
        values = values.numpy()
    try:
        view = memoryview(values)
    except TypeError:
        try:
            return array("Q", values)
        except OverflowError:
            raise ValueError(f"{name} must not be negative, or too large for 64 bits") from None
    if view.ndim == 0 or view.itemsize != 8 or view.format.lstrip("@=<") not in set("lLqQnNP"):
        raise TypeError(f"{name} must be an array of 64-bit integers in native byte order")
    if not view.c_contiguous:
        raise ValueError(f"{name} is not C-contiguous")
    raw = view.tobytes()
    # CUDA hosts are little-endian, so every eighth byte holds a sign bit.
    if not raw[7::8].isascii():
        raise ValueError(f"{name} must not be negative")
    return array("Q", raw)
