"""Works out which stream a call means, and which device if that is a default stream."""

import sys
from contextlib import AbstractContextManager, nullcontext
from operator import index
from typing import Any

from ._arrays import Owner

_LEGACY, _PER_THREAD = 0x1, 0x2  # with 0, the handles that mean "of the current context"


def _handle(stream: Any) -> int:
    if hasattr(stream, "cuda_stream"):  # PyTorch
        stream = stream.cuda_stream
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
    owners = set()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        owners.add(("torch", torch.cuda.current_device()))
    if (cupy := sys.modules.get("cupy")) and cupy.cuda.is_available():
        owners.add(("cupy", cupy.cuda.runtime.getDevice()))
    return owners


def _current(framework: str, device: int) -> int:
    cuda = sys.modules[framework].cuda
    current = cuda.current_stream if framework == "torch" else cuda.get_current_stream
    return _handle(current(device))


def _on_device(framework: str, device: int) -> Any:
    cuda = sys.modules[framework].cuda
    return cuda.device(device) if framework == "torch" else cuda.Device(device)


def resolve(stream: Any, owners: set[Owner]) -> tuple[int, AbstractContextManager[object]]:
    """The stream's handle, and a context in which the handle means that stream.

    `owners` are those of the call's device arrays. A default stream is taken to be their device's.
    """
    if stream is None:
        current = {(_current(*owner), owner[1]) for owner in owners or _frameworks_in_use()}
        if not owners:  # a framework that is merely imported has no say
            current = {(handle, device) for handle, device in current if handle != _LEGACY}
        if len(current) > 1:
            raise ValueError("several frameworks or devices have a current stream: pass stream=")
        handle = current.pop()[0] if current else _LEGACY
    else:
        handle = _handle(stream)
        if hasattr(stream, "cuda_stream"):
            owners = {("torch", stream.device.index)}
    if handle > _PER_THREAD or len({device for _, device in owners}) != 1:
        return handle, nullcontext()
    return handle, _on_device(*min(owners))
