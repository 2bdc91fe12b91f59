# SPDX-License-Identifier: Apache-2.0
"""Works out which stream a call means, and which device if that is a default stream."""

import sys
from operator import index
from typing import Any

# Of device memory: its framework's name, or the handle of that one's current stream, or None if it
# has none; and the device's ordinal.
Owner = tuple[str | int | None, int]

NO_DEVICE = -1
_LEGACY = 0x1


def _handle(stream: Any) -> int:
    if hasattr(stream, "cuda_stream"):  # PyTorch; Warp, whose null stream has None
        stream = stream.cuda_stream or 0
    elif hasattr(stream, "__cuda_stream__"):  # CuPy 14, cuda.core, Numba, RMM
        stream = stream.__cuda_stream__()[1]
    elif hasattr(stream, "launch_host_func"):  # earlier CuPy
        stream = stream.ptr
    elif hasattr(stream, "native_handle"):  # torch.Stream
        stream = stream.native_handle
    try:
        handle = index(stream)
    except TypeError:
        raise TypeError(f"a {type(stream).__name__} is not a CUDA stream") from None
    if not 0 <= handle < 1 << 64:
        raise ValueError(f"{handle} is not a stream's handle")
    return handle or _LEGACY


def _frameworks_in_use() -> set[Owner]:
    owners: set[Owner] = set()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        owners.add(("torch", torch.cuda.current_device()))
    if (cupy := sys.modules.get("cupy")) and cupy.cuda.is_available():
        owners.add(("cupy", cupy.cuda.runtime.getDevice()))
    return owners


def _current(framework: str | int, device: int) -> int:
    if isinstance(framework, int):
        return framework or _LEGACY
    cuda = sys.modules[framework].cuda
    current = cuda.current_stream if framework == "torch" else cuda.get_current_stream
    return _handle(current(device))


def _streams_of(owners: set[Owner]) -> set[tuple[int, int]]:
    return {(_current(name, device), device) for name, device in owners if name is not None}


def _default(owners: set[Owner]) -> int:
    current = _streams_of(owners)
    if not current:  # a framework that is merely imported has no say
        current = {found for found in _streams_of(_frameworks_in_use()) if found[0] != _LEGACY}
    # A stream that an array only names gives way to any other.
    current = {found for found in current if found[1] != NO_DEVICE} or set(sorted(current)[:1])
    if len(current) > 1:
        raise ValueError("several frameworks or devices have a current stream: pass stream=")
    return current.pop()[0] if current else _LEGACY


def resolve(stream: Any, owners: set[Owner]) -> tuple[int, int]:
    """The stream's handle, and the device whose stream it is if it is a default one.

    `owners` are those of the call's device arrays.
    """
    handle = _default(owners) if stream is None else _handle(stream)
    if hasattr(stream, "cuda_stream"):
        for name in "index", "ordinal":  # PyTorch's, Warp's
            if isinstance(device := getattr(getattr(stream, "device", None), name, None), int):
                return handle, device
    devices = {device for _, device in owners} - {NO_DEVICE}
    return handle, devices.pop() if len(devices) == 1 else NO_DEVICE
