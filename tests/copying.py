# SPDX-License-Identifier: Apache-2.0
"""Batches for libcopytune-cuda, and policies that force its choice."""

import random
import struct

import pytest
from support import needs_kernels, standin_entry

ROUTES = {
    "d2d": ("device", "device"),
    "h2d": ("pinned", "device"),
    "d2h": ("device", "pinned"),
    "pageable-h2d": ("pageable", "device"),
    "pageable-d2h": ("device", "pageable"),
}
GOALS = "latency", "throughput", "busy"
COPIES = "loop", "batch", "overlap", "kernel"
LEGACY, PER_THREAD = 1, 2
CANARIES = "library"  # the log's name for a stream that libcopytune-cuda has made
NO_KERNEL, NO_LOOP, MAY_BLOCK, NO_LOAD, READ_NOW = 0x1, 0x2, 0x100, 0x200, 0x400
INVALID_VALUE = 1
SIZES = [1, 7, 16, 100, 2047, 2048, 2049, 5000, 70000]

STRATEGIES = ["loop", "batch", "overlap", pytest.param("kernel", marks=needs_kernels)]


NARROW_ROWS_BY_KERNEL = {
    "loop": "start 8, 64B 0.0015, 64KiB 1.25",
    "kernel": "start 10, loss 1, 4B 0.0001, 64KiB 1.3",
}
STRIDED_TIMES = {
    "strided": {
        "d2d": {"loop": "start 10, 64B 0.0002", "kernel": "start 9.5, 64B 0.0001"},
        "h2d": NARROW_ROWS_BY_KERNEL,
        "d2h": NARROW_ROWS_BY_KERNEL,
    },
    "host_strided": {"h2d": {"loop": "start 8, 64B 0.0015", "kernel": "start 10, 64B 0.0015"}},
}


def always(strategy, index=0, **fields):
    """An entry that names one strategy for every batch."""

    def everywhere(word):
        return {route: {goal: {"1": word} for goal in GOALS} for route in ROUTES}

    if strategy == "kernel":
        rows = dict.fromkeys(("d2d", "h2d", "d2h"), {"kernel": "1B 0.001"})
        fields = {"strided": rows, "host_strided": rows, **fields}
    return standin_entry(
        index,
        best=everywhere(strategy if strategy in ("loop", "kernel", "staged") else "flag"),
        flag=everywhere("overlap" if strategy == "overlap" else "batch"),
        threshold="always" if strategy == "overlap" else "never",
        **fields,
    )


def staged(row="1KiB 4 x 128KiB", link="batch"):
    """An entry that stages every pageable batch with this row, and crosses the link by `link`."""
    pageable = "pageable-h2d", "pageable-d2h"
    return always(
        link,
        preferred={route: {goal: {"1": "staged"} for goal in GOALS} for route in pageable},
        staging=dict.fromkeys(pageable, row),
    )


def on_threads(entry=None, pin="2MiB 2", memcpy="512KiB 2"):
    """An entry by which memory is pinned and copied on threads."""
    return {**(entry or standin_entry()), "host_threads": {"pin": pin, "memcpy": memcpy}}


def timed(**fields):
    """An entry with the stand-in's times, by which choices follow the waits."""
    on_link = {
        "loop": "start 5.0, 38KiB 2.3, 256MiB 5200",
        "batch": "start 6.5, 2432B 0.6, 256MiB 5200",
        "overlap": "start 6.5, 2432B 0.6, 256MiB 5200",
        "kernel": "start 9.5, loss 1.0, 608B 0.022, 256MiB 5250",
    }
    on_device = {
        "loop": "start 6.2, loss 1.0, 304KiB 3.3, 256MiB 184",
        "batch": "start 5.4, loss 0.8, 368KiB 4.0, 256MiB 185",
        "overlap": "start 6.5, 4KiB 0.6, 256MiB 2860",
        "kernel": "start 9.5, loss 1.0, 16KiB 0.021, 256MiB 183",
    }
    best = {"latency": {"1": "flag", "8": "kernel"}, "busy": {"1": "flag", "512": "kernel"}}
    return standin_entry(
        **{
            "kernel_load_us": 700,
            "link_blocks": 4,
            "times": {"d2d": on_device, "h2d": on_link, "d2h": on_link},
            "best": {"d2d": best, "h2d": best, "d2h": best},
            "flag": {"d2d": {"busy": {"1": "overlap"}}},
            **fields,
        }
    )


def options(goal=None, route=None, flags=0, reserved=0, size=24):
    """A struct copytune_options."""
    numbers = [None, *GOALS].index(goal), [None, *ROUTES].index(route)
    return struct.pack("QiiII", size, *numbers, flags, reserved)


class Batch:
    """Unaligned copies of random bytes, with gaps between them that must stay zero."""

    def __init__(self, client, sizes, route="d2d", src=None, dst=None):
        draw = random.Random(len(sizes))
        self.client, self.sizes = client, list(sizes)
        length = sum(sizes) + 16 * len(sizes) + 16
        src = src or client.allocate(ROUTES[route][0], length)
        self.dst = dst or client.allocate(ROUTES[route][1], length)
        data = draw.randbytes(length)
        client.put(src, data)
        self.dsts, self.srcs, self.expected = [], [], bytearray(length)
        to = of = 0
        for size in sizes:
            to, of = to + draw.randint(1, 16), of + draw.randint(1, 16)
            self.dsts.append(self.dst + to)
            self.srcs.append(src + of)
            self.expected[to : to + size] = data[of : of + size]
            to, of = to + size, of + size

    def arrived(self):
        return self.client.get(self.dst, len(self.expected)) == self.expected

    def untouched(self):
        return not any(self.client.get(self.dst, len(self.expected)))

    def clear(self):
        self.client.put(self.dst, bytes(len(self.expected)))


def arrays(*batches):
    """The first four arguments of a call that holds these batches' entries, interleaved."""
    entries = [each for it in batches for each in zip(it.dsts, it.srcs, it.sizes, strict=True)]
    if len(batches) > 1:
        random.Random(1).shuffle(entries)
    return (*map(batches[0].client.array, zip(*entries, strict=True)), len(entries))


def submit(stream, *batches, request="call", **given):
    """Returns the result of one call that copies all the batches."""
    name = "copytune_memcpy_batch_async" + ("_ex" if given else "")
    arguments = *arrays(*batches), stream, options(**given)
    return batches[0].client.call(name, *arguments, request=request)


def copy(standin, stream, *batches, **given):
    """Copies the batches in one call, checks every byte, and returns the strategies that ran."""
    for batch in batches:
        batch.clear()
    ran = strategies_of(standin, lambda: submit(stream, *batches, **given))
    assert all(batch.arrived() for batch in batches)
    return set(ran)


def strategies_of(standin, call):
    """Makes a call, which must succeed, and returns the strategy of each copy that it enqueued."""
    before = len(standin.calls(*COPIES))
    assert call() == 0
    return [it["call"] for it in standin.calls(*COPIES)[before:] if it["stream"] != CANARIES]
