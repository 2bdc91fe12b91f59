# SPDX-License-Identifier: Apache-2.0
"""The copies as PyTorch's operators, for torch.compile. Tracing the first call imports this."""

from typing import Any

import torch

from . import _native
from ._copy import options_for

_OPTIONS = "str? goal, bool kernel, bool may_block, bool may_load"


def _copy_batch(dsts: Any, srcs: Any, *options: Any) -> None:
    _native.copy_batch(tuple(dsts), tuple(srcs), None, options_for(*options))


def _copy_blocks(
    dsts: Any, srcs: Any, to: Any, of: Any, dim: int, out_of_range: Any, *options: Any
) -> None:
    arrays = tuple(dsts), tuple(srcs), to.contiguous(), of.contiguous()
    _native.copy_blocks(*arrays, dim, out_of_range, None, options_for(*options))


def _define(name: str, parameters: str, function: Any) -> None:
    torch.library.define(f"copytune::{name}", f"({parameters}, {_OPTIONS}) -> ()")
    torch.library.impl(f"copytune::{name}", "default", function)
    torch.library.register_fake(f"copytune::{name}", lambda *_: None)


_define("copy_batch", "Tensor(a!)[] dsts, Tensor[] srcs", _copy_batch)
_define(
    "copy_blocks",
    "Tensor(a!)[] dsts, Tensor[] srcs, Tensor to, Tensor of, int dim, Tensor(b!)? out_of_range",
    _copy_blocks,
)


def copy_batch(dsts: Any, srcs: Any, *options: Any) -> None:
    torch.ops.copytune.copy_batch(dsts, srcs, *options)


def copy_blocks(dsts: Any, srcs: Any, to: Any, of: Any, *rest: Any) -> None:
    dtype = next((it.dtype for it in (to, of) if isinstance(it, torch.Tensor)), torch.int64)
    to, of = (
        it if isinstance(it, torch.Tensor) else torch.tensor([*it], dtype=dtype) for it in (to, of)
    )
    torch.ops.copytune.copy_blocks(dsts, srcs, to, of, *rest)
