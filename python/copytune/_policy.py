# SPDX-License-Identifier: Apache-2.0
"""The lookups of libcopytune(3). `device` is a CUDA ordinal, or ANY_DEVICE for the whole host."""

from ._integers import Integers, pack
from ._library import POLICY, find
from ._words import (
    GOALS,
    ROUTES,
    SOURCES,
    STRATEGIES,
    Goal,
    Route,
    Source,
    Strategy,
    flag_bits,
    value_of,
)

ANY_DEVICE = -1
DEFAULT_THRESHOLD = 131072
FLAG_OVERLAP = 1


def threshold(device: int = ANY_DEVICE) -> int:
    """The largest single device-to-device copy, in bytes, that should carry the overlap flag."""
    library = find(POLICY)
    if isinstance(library, str):
        return DEFAULT_THRESHOLD
    return int(library.copytune_threshold(device))


def flags(sizes: Integers, device: int = ANY_DEVICE) -> int:
    """cudaMemcpyAttributes.flags for a batch with these sizes: FLAG_OVERLAP or 0."""
    library, packed = find(POLICY), pack(sizes, "sizes")
    if isinstance(library, str):
        return FLAG_OVERLAP if max(packed, default=0) <= DEFAULT_THRESHOLD else 0
    return int(library.copytune_flags(device, *packed.buffer_info()))


def choose(
    route: Route,
    count: int,
    size_bytes: int,
    device: int = ANY_DEVICE,
    *,
    goal: Goal | None = None,
    kernel: bool = True,
    loop: bool = True,
) -> Strategy:
    """The strategy for `count` copies of `size_bytes` each. False rules a strategy out."""
    library = find(POLICY)
    words = value_of(route, ROUTES), value_of(goal, GOALS)
    shape = pack((count, size_bytes), "count and size_bytes")
    if isinstance(library, str):
        return "overlap" if size_bytes <= DEFAULT_THRESHOLD else "batch"
    value: int = library.copytune_choose(
        device, *words, *shape, flag_bits(kernel=kernel, loop=loop)
    )
    return STRATEGIES[value - 1]


def threshold_source(device: int = ANY_DEVICE) -> Source:
    """Where the threshold comes from."""
    library = find(POLICY)
    if isinstance(library, str):
        return "default"
    return SOURCES[int(library.copytune_threshold_source(device)) - 1]


def reason(device: int = ANY_DEVICE) -> str | None:
    """Why the device gets the fixed rule, or why a setting was ignored; None if neither."""
    library = find(POLICY)
    if isinstance(library, str):
        return library
    text: bytes | None = library.copytune_reason(device)
    return None if text is None else text.decode(errors="replace")


def reload() -> bool:
    """Reads the policy and the environment again. False if there is no usable policy."""
    library = find(POLICY)
    return not isinstance(library, str) and library.copytune_reload() == 0
