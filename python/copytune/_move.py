# SPDX-License-Identifier: Apache-2.0
"""Moving all the PyTorch tensors in a list or a state dict at once."""

from __future__ import annotations

import copy
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ._copy import copy_batch, is_compiling

Tree = TypeVar("Tree")

# Of the span that views share, so that each is as well aligned as before.
_ALIGNMENT_BYTES = 256


def _rebuild(tree: Any, tensor_type: type, replace: Callable[[Any], Any]) -> Any:
    if isinstance(tree, tensor_type):
        return replace(tree)
    if isinstance(tree, dict):
        rebuilt = copy.copy(tree) if type(tree) is not dict else {}  # a state dict has attributes
        for key, value in tree.items():
            rebuilt[key] = _rebuild(value, tensor_type, replace)
        return rebuilt
    if isinstance(tree, list | tuple):
        items = [_rebuild(item, tensor_type, replace) for item in tree]
        return type(tree)(*items) if hasattr(tree, "_fields") else type(tree)(items)
    return tree


def _tensors_in(tree: Any, tensor_type: type, found: dict[int, Any]) -> None:
    for item in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(item, tensor_type):
            found[id(item)] = item
        elif isinstance(item, dict | list | tuple):
            _tensors_in(item, tensor_type, found)


def _span(tensor: Any) -> tuple[int, int]:
    """From its first byte to its last, in its storage."""
    last = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride(), strict=True))
    first, size = tensor.storage_offset(), tensor.element_size()
    return first * size, (first + last + 1) * size


def _overlapping(views: list[Any]) -> Iterator[tuple[list[Any], int, int]]:
    """The views of one storage in groups that overlap, each with its span."""
    group: list[Any] = []
    low = high = 0
    for view in sorted(views, key=_span):
        start, end = _span(view)
        if group and start >= high:
            yield group, low, high
            group = []
        low, high = (low, max(high, end)) if group else (start, end)
        group.append(view)
    yield group, low, high


class _Move:
    """New tensors, by the id of the old, and the copies that will fill them."""

    def __init__(self, torch: Any, where: dict[str, Any]) -> None:
        self.torch, self.where = torch, where
        self.moved: dict[int, Any] = {}
        self.dsts: list[Any] = []
        self.srcs: list[Any] = []

    def add(self, tensor: Any) -> None:
        self.moved[id(tensor)] = moved = self.torch.empty_like(tensor, **self.where)
        self.dsts.append(moved)
        self.srcs.append(tensor)

    def add_shared(self, views: list[Any], low: int, high: int) -> None:
        torch, start = self.torch, low - low % _ALIGNMENT_BYTES
        room = torch.empty(high - start, dtype=torch.uint8, **self.where)
        self.dsts.append(room[low - start :])
        self.srcs.append(
            views[0].new_empty(0, dtype=torch.uint8).set_(views[0].untyped_storage())[low:high]
        )
        for view in views:
            offset = view.storage_offset() - start // view.element_size()
            self.moved[id(view)] = room.new_empty(0, dtype=view.dtype).set_(
                room.untyped_storage(), offset, view.shape, view.stride()
            )

    def add_views(self, views: list[Any]) -> None:
        if len(views) == 1:
            return self.add(*views)
        for group, low, high in _overlapping(views):
            if len(group) == 1:
                self.add(*group)
            else:
                self.add_shared(group, low, high)


def _is_plain(torch: Any, tensor: Any) -> bool:
    """Whether its bytes are all that `.to` would move."""
    return (
        type(tensor) in (torch.Tensor, torch.nn.Parameter)
        and tensor.layout is torch.strided
        and not (tensor.is_quantized or tensor.is_nested or tensor.is_conj() or tensor.is_neg())
        and not (tensor.requires_grad and torch.is_grad_enabled())
    )


def _move(torch: Any, tree: Any, device: Any, pinned: bool, non_blocking: bool) -> Any:
    is_download = device.type == "cpu"
    tensors: dict[int, Any] = {}
    _tensors_in([tree], torch.Tensor, tensors)

    moved = {}
    storages: dict[Any, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for key, tensor in tensors.items():
        if (tensor.is_cuda if is_download else tensor.is_cpu) and _is_plain(torch, tensor):
            gpu = tensor.device if is_download else device
            storages[gpu][tensor.untyped_storage().data_ptr() if tensor.numel() else -key].append(
                tensor
            )
        else:
            moved[key] = tensor.to(device)

    for by_address in storages.values():
        move = _Move(torch, {"device": device, "pin_memory": pinned})
        for views in by_address.values():
            move.add_views(views)
        copy_batch(move.dsts, move.srcs, may_block=not non_blocking)
        moved |= move.moved
    rebuilt = _rebuild(tree, torch.Tensor, lambda tensor: moved[id(tensor)])
    for gpu in () if non_blocking else storages:
        torch.cuda.current_stream(gpu).synchronize()
    return rebuilt


def to_device(tree: Tree, device: object = "cuda", *, non_blocking: bool = False) -> Tree:
    """Like `.to(device)` on each PyTorch tensor in nested lists, tuples and dicts, in one batch.

    The result has the same structure, and all else in it is as it was. Tensors that overlapped, as
    tied weights do, still share their memory. The copies go on the device's current stream, and
    the call waits for them unless `non_blocking`. PyTorch itself moves what has more than bytes:
    sparse and quantized tensors, subclasses, and those that autograd is following.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        return tree
    target = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if target.type != "cuda":
        raise ValueError(f"{device} is not a CUDA device; to_host() moves tensors to the CPU")
    result: Tree
    if is_compiling():
        result = _rebuild(tree, torch.Tensor, lambda it: it.to(target, non_blocking=non_blocking))
    else:
        result = _move(torch, tree, target, False, non_blocking)
    return result


def to_host(tree: Tree, *, pin_memory: bool = False, non_blocking: bool = False) -> Tree:
    """to_device() the other way. With `pin_memory`, what is copied goes to pinned memory."""
    torch = sys.modules.get("torch")
    if torch is None:
        return tree
    result: Tree
    if is_compiling():
        result = _rebuild(tree, torch.Tensor, lambda it: it.cpu())
    else:
        result = _move(torch, tree, torch.device("cpu"), pin_memory, non_blocking)
    return result
