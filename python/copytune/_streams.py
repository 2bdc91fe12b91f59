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
    if cupy := sys.modules.get("cupy"):
        owners.add(("cupy", cupy.cuda.runtime.getDevice()))
    return owners


def _current(framework: str, device: int) -> int:
    cuda = sys.modules[framework].cuda
    return _handle(
        (cuda.current_stream if framework == "torch" else cuda.get_current_stream)(device)
    )


def _on_device(framework: str, device: int) -> AbstractContextManager[object]:
    cuda = sys.modules[framework].cuda
    guard: AbstractContextManager[object] = (cuda.device if framework == "torch" else cuda.Device)(
        device
    )
    return guard


def resolve(stream: Any, owners: set[Owner]) -> tuple[int, AbstractContextManager[object]]:
    """The stream's handle, and a context in which the handle means that stream.

    `owners` are those of the call's device arrays. A default stream is taken to be their device's.
    """
    if stream is None:
        owners = owners or _frameworks_in_use()
        current = {(_current(framework, device), device) for framework, device in owners}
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
