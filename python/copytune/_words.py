# SPDX-License-Identifier: Apache-2.0
"""The enumerations and flags of the C headers. Words are in the order of their values, from 1."""

from typing import Literal, get_args

Route = Literal["d2d", "h2d", "d2h", "pageable-h2d", "pageable-d2h"]
Goal = Literal["latency", "throughput", "busy"]
Strategy = Literal["loop", "batch", "overlap", "kernel", "staged"]
Source = Literal["default", "measured", "same-model", "set", "environment"]

ROUTES: tuple[Route, ...] = get_args(Route)
GOALS: tuple[Goal, ...] = get_args(Goal)
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
SOURCES: tuple[Source, ...] = get_args(Source)


def value_of(word: str | None, words: tuple[str, ...]) -> int:
    if word is None:
        return 0
    if word not in words:
        raise ValueError(f"{word!r} is not one of {', '.join(words)}")
    return words.index(word) + 1


def flag_bits(*, kernel: bool, loop: bool, may_block: bool = False, may_load: bool = True) -> int:
    bits = {0x1: not kernel, 0x2: not loop, 0x100: may_block, 0x200: not may_load}
    return sum(bit for bit, is_set in bits.items() if is_set)
