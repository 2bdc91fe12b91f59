# SPDX-License-Identifier: Apache-2.0
"""Batches whose entries lie in many allocations, side by side, or across a seam."""

import random

import pytest
from copying import (
    COPIES,
    INVALID_VALUE,
    LEGACY,
    ROUTES,
    STRATEGIES,
    Batch,
    always,
    copy,
    submit,
    timed,
)
from support import KIB, MIB, needs_kernels


class Runs(Batch):
    """Each copy of a batch, given as `parts` entries."""

    def __init__(self, client, sizes, route, parts):
        super().__init__(client, sizes, route)
        whole = list(zip(self.dsts, self.srcs, self.sizes, strict=True))
        self.dsts = [dst + i * size // parts for dst, _, size in whole for i in range(parts)]
        self.srcs = [src + i * size // parts for _, src, size in whole for i in range(parts)]
        self.sizes = [size // parts for size in sizes for _ in range(parts)]


class Scattered:
    """Whole allocations, in the order in which they were made."""

    def __init__(self, client, count, route="d2d", size=4 * KIB):
        self.client, self.sizes = client, [size] * count
        self.srcs, self.dsts = (
            [client.allocate(kind, size) for _ in range(count)] for kind in ROUTES[route]
        )
        self.data = [random.Random(i).randbytes(size) for i in range(count)]
        for src, data in zip(self.srcs, self.data, strict=True):
            client.put(src, data)

    def clear(self):
        for dst, size in zip(self.dsts, self.sizes, strict=True):
            self.client.put(dst, bytes(size))

    def arrived(self):
        return list(map(self.client.get, self.dsts, self.sizes)) == self.data


def last_count(standin):
    return standin.calls(*COPIES)[-1]["count"]


@pytest.mark.parametrize("strategy", STRATEGIES[1:])
@pytest.mark.parametrize("route", ROUTES)
def test_runs_are_merged(standin, start, strategy, route):
    client, stream = start(always(strategy))
    for runs, parts in (1, 2), (16, 64), (100, 2), (33, 3):
        copy(standin, stream, Runs(client, [192] * runs, route, parts))
        assert last_count(standin) == runs


@needs_kernels
def test_the_choice_is_for_what_is_merged(standin, start):
    client, stream = start(timed())
    assert copy(standin, stream, Batch(client, [64] * 64)) == {"kernel"}
    assert copy(standin, stream, Runs(client, [4096], "d2d", 64)) == {"overlap"}


def test_each_route_of_a_mixed_batch_is_merged(standin, start):
    client, stream = start(always("batch"))
    up, down = (Runs(client, [4096] * 2, route, 16) for route in ("h2d", "d2h"))
    up.dsts, up.srcs, up.sizes = up.dsts + down.dsts, up.srcs + down.srcs, up.sizes + down.sizes
    copy(standin, stream, up)
    assert down.arrived() and [it["count"] for it in standin.calls(*COPIES)] == [2, 2]


def test_a_captured_batch_keeps_a_node_for_each_entry(standin, start):
    client, stream = start(always("loop"))
    client.cuda("cuStreamBeginCapture", stream, 0)
    assert submit(stream, Runs(client, [4096], "d2d", 4)) == 0
    assert len(standin.calls("loop")) == 4


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_neighbouring_allocations_are_merged_only_for_the_kernel(standin, start, strategy):
    client, stream = start(always(strategy), shared_blocks=1)
    assert copy(standin, stream, Scattered(client, 20)) == {strategy}
    assert sum(it["count"] for it in standin.calls(*COPIES)) == (1 if strategy == "kernel" else 20)


@needs_kernels
@pytest.mark.parametrize("route", ["d2d", "h2d"])
def test_one_query_covers_a_mapping_for_one_call(standin, start, route):
    client, stream = start(always("kernel"), shared_blocks=1)
    batch = Scattered(client, 600, route, 4000)
    queries = []
    for _ in range(2):
        assert copy(standin, stream, batch) == {"kernel"}
        queries.append(len(standin.calls("pointer")))
    assert 2 * queries[0] == queries[1] <= 8


@needs_kernels
def test_a_copy_beyond_its_allocation_is_still_refused(standin, start):
    client, stream = start(always("kernel"), shared_blocks=1)
    batch = Scattered(client, 2)
    arguments = batch.dsts[0], batch.srcs[0], 4 * KIB + 1, stream
    assert client.call("copytune_memcpy_async", *arguments) == INVALID_VALUE
    assert not standin.calls(*COPIES)


@pytest.mark.parametrize("strategy", [None, *STRATEGIES])
@pytest.mark.parametrize("side", ["src", "dst"])
@pytest.mark.parametrize("ranges", [1, 2, 40], ids=["part", "two", "many"])
def test_entries_across_the_ends_of_registered_ranges(standin, start, strategy, side, ranges):
    client, stream = start(*[always(strategy)] if strategy else [])
    memory = client.pageable(MIB)
    for i in range(ranges):
        client.cuda("cuMemHostRegister", memory + i * 4 * KIB, 4 * KIB, 0)
    for sizes in [5000], [100, 5000, 100_000, 7]:
        for handle in stream, LEGACY:
            copy(standin, handle, Batch(client, sizes, **{side: memory}))


@pytest.mark.parametrize("has_policy", [False, True])
def test_memory_with_another_address_on_the_device_gets_a_loop(standin, start, has_policy):
    client, stream = start(*[always("batch")] if has_policy else [], registered="aliased")
    memory = client.pageable(MIB)
    client.cuda("cuMemHostRegister", memory + 64 * KIB, 64 * KIB, 0)
    for sizes in [100], [100] * 5:
        aliased = Batch(client, sizes, src=memory + 64 * KIB)
        assert copy(standin, stream, aliased) == {"loop"}
        assert "loop" in copy(standin, stream, Batch(client, sizes, src=memory), aliased)
        assert "loop" not in copy(standin, stream, Batch(client, sizes, "h2d"))


@needs_kernels
class TestUneven:
    def test_an_unaligned_single_copy_gets_the_kernel_from_the_measured_size(self, standin, start):
        client, stream = start(timed(unaligned_from_bytes=MIB // 2))
        assert copy(standin, stream, Batch(client, [MIB + 1])) == {"kernel"}
        assert copy(standin, stream, Batch(client, [MIB // 4 + 1])) == {"batch"}
        aligned = Scattered(client, 1, size=MIB)
        assert copy(standin, stream, aligned) == {"batch"}

    def test_a_large_copy_does_not_hide_small_ones_that_are_dear(self, standin, start):
        times = {
            "batch": "start 6, 23KiB 7, 32KiB 1.2, 256MiB 4900",
            "kernel": "start 10, 512B 0.02, 256MiB 5300",
        }
        best = {"h2d": {"latency": {"1": "flag", "2": "kernel <= 27KiB < flag"}}}
        flag = {"h2d": {"latency": {"1": "batch"}}}
        client, stream = start(timed(best=best, flag=flag, times={"h2d": times}))
        for sizes, strategy in (
            ([22 * KIB, 36 * KIB], "kernel"),
            ([36 * KIB, 36 * KIB], "batch"),
            ([22 * KIB, 8 * MIB], "batch"),
        ):
            assert copy(standin, stream, Batch(client, sizes, "h2d")) == {strategy}
