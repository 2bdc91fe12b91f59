# SPDX-License-Identifier: Apache-2.0
"""libcopytune-cuda over the stand-in driver, which also faults a kernel that oversteps."""

import random
import re

import pytest
from copying import (
    COPIES,
    INVALID_VALUE,
    LEGACY,
    MAY_BLOCK,
    NO_KERNEL,
    NO_LOOP,
    PER_THREAD,
    ROUTES,
    SIZES,
    STRATEGIES,
    Batch,
    always,
    arrays,
    copy,
    options,
    submit,
)
from support import (
    KIB,
    MIB,
    RECORDINGS,
    copytune,
    needs_kernels,
    standin_entry,
    standin_uuid,
)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_policys_strategy_copies_random_batches(standin, start, strategy):
    client, stream = start(always(strategy))
    draw = random.Random(1)
    for route in "d2d", "h2d", "d2h":
        for count in 1, 9, 300:
            sizes = [int(2 ** draw.uniform(0, 14)) for _ in range(count)]
            is_single_transfer = count == 1 and route != "d2d"
            expected = "batch" if strategy == "kernel" and is_single_transfer else strategy
            assert copy(standin, stream, Batch(client, sizes, route)) == {expected}
    assert not standin.calls("synchronize")


@pytest.mark.parametrize("route", ROUTES)
def test_no_policy_is_the_fixed_rule(standin, start, route):
    client, stream = start()
    assert copy(standin, stream, Batch(client, [8, 128 * KIB], route)) == {"overlap"}
    assert copy(standin, stream, Batch(client, [8, 128 * KIB + 1], route)) == {"batch"}
    assert not standin.calls("pointer", "module")


@pytest.mark.parametrize("dropped", STRATEGIES)
def test_what_was_dropped_runs_on_no_route(standin, start, policy_path, tmp_path, dropped):
    """The samples still have its rows, as after joining two recordings."""
    text = re.sub(r"GPU-[-\w]+", standin_uuid(0), (RECORDINGS / "h100-cuda-13.2.csv").read_text())
    (tmp_path / "joined.csv").write_text(f"{text}# dropped: {dropped}\n")
    fitted = copytune("fit", tmp_path / "joined.csv", "--output", policy_path)
    assert "copied wrong bytes" in fitted.stderr
    client, stream = start()
    client.call("copytune_load_kernel", stream)
    for sizes in [64], [20 * KIB], [MIB], [64] * 200, [MIB, 64]:
        batches = [Batch(client, sizes, route) for route in ROUTES]
        batches.append(Batch(client, sizes, src=client.allocate("managed", 2 * MIB)))
        for some in *([batch] for batch in batches), batches:
            assert dropped not in copy(standin, stream, *some, flags=MAY_BLOCK)


def test_a_single_copy_turns_at_the_measured_threshold(standin, start):
    client, stream = start(standin_entry(threshold="192KiB"))
    for size in 192 * KIB, 192 * KIB + 1, 32 * MIB:
        dst, src = client.allocate("device", size), client.allocate("device", size)
        client.put(src + size - 4, b"last")
        assert client.call("copytune_memcpy_async", dst, src, size, stream) == 0
        assert client.get(dst + size - 4, 4) == b"last"
    assert [call["call"] for call in standin.calls(*COPIES)] == ["overlap", "batch", "batch"]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_empty_entries_are_skipped(standin, start, strategy):
    client, stream = start(always(strategy))
    for sizes in [8, 0, 8], [0, 8], [8, 0], [8, 0, 0] * 700:
        batch = Batch(client, sizes)
        batch.dsts[sizes.index(0)], batch.srcs[sizes.index(0)] = 0, 2**64 - 1
        assert copy(standin, stream, batch) == {strategy}
    assert copy(standin, stream, Batch(client, [0, 0])) == set()
    assert client.call("copytune_memcpy_batch_async", 0, 0, 0, 0, stream) == 0
    assert client.call("copytune_memcpy_async", 0, 0, 0, stream) == 0


def test_a_null_pointer_with_a_size_enqueues_nothing(standin, start):
    client, stream = start(always("loop"))
    for side in "dsts", "srcs":
        batch = Batch(client, SIZES)
        getattr(batch, side)[-1] = 0
        assert submit(stream, batch) == INVALID_VALUE
    for missing in range(3):
        arguments = list(arrays(Batch(client, SIZES)))
        arguments[missing] = 0
        assert client.call("copytune_memcpy_batch_async", *arguments, stream) == INVALID_VALUE
    assert not standin.calls(*COPIES)


def test_options_are_checked_and_may_grow(start):
    client, stream = start()
    batch = Batch(client, SIZES)

    def result(given):
        return client.call("copytune_memcpy_batch_async_ex", *arrays(batch), stream, given)

    plain = options()
    for refused in (
        options(size=0),
        options(flags=0x8000),
        options(reserved=1),
        plain[:8] + b"\xff" + plain[9:],
        plain[:12] + b"\xff" + plain[13:],
        options(size=32) + b"new\0\0\0\0\0",
    ):
        assert result(refused) == INVALID_VALUE
    assert batch.untouched()
    assert result(0) == result(options(size=32) + bytes(8)) == 0
    assert batch.arrived()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_default_streams(standin, start, strategy):
    client, _ = start(always(strategy))
    for stream, name in (0, "legacy"), (LEGACY, "legacy"), (PER_THREAD, "per-thread"):
        for sizes in [100], SIZES:
            ran = copy(standin, stream, Batch(client, sizes))
            assert ran == {strategy if strategy == "kernel" or stream == PER_THREAD else "loop"}
            assert standin.calls(*COPIES)[-1]["stream"] == name


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_captured_copy_replays_after_its_arrays_are_gone(start, strategy):
    client, stream = start(always(strategy))
    batch = Batch(client, SIZES)
    *pointers, count = arrays(batch)
    client.cuda("cuStreamBeginCapture", stream, 0)
    assert client.call("copytune_memcpy_batch_async", *pointers, count, stream) == 0
    graph = client.make("cuStreamEndCapture", before=[stream])
    for pointer in pointers:
        client.put(pointer, bytes(8 * count))
    assert batch.untouched()
    for _ in range(2):
        batch.clear()
        client.cuda("cuGraphLaunch", graph, stream)
        assert batch.arrived()


@pytest.mark.parametrize(
    ("scenario", "strategy"),
    [
        ({"cuda": 11040}, "loop"),
        ({"cuda": 12040}, "loop"),
        ({"cuda": 12080}, "overlap"),
        ({"cuda": 13000}, "overlap"),
        ({"missing": "cuMemcpyBatchAsync"}, "loop"),
    ],
    ids=str,
)
def test_every_driver_is_served(standin, start, scenario, strategy):
    client, stream = start(**scenario)
    assert copy(standin, stream, Batch(client, SIZES)) == {strategy}


def test_an_unusable_driver_is_an_error_that_the_log_explains(start):
    client, stream = start(missing="cuStreamGetCtx", env={"COPYTUNE_LOG": "1"})
    assert submit(stream, Batch(client, SIZES)) == 3
    assert "cuStreamGetCtx" in client.close()


def test_a_copy_does_not_initialise_cuda(standin, start_client):
    standin.play(log=True)
    client = start_client()
    assert client.call("copytune_memcpy_async", client.pageable(8), b"8 bytes.", 8, 0) == 3
    assert not standin.calls()


@needs_kernels
def test_a_long_table_is_fetched_while_a_buffer_is_free(standin, start):
    client, stream = start(always("kernel"))
    assert copy(standin, stream, Batch(client, [1, 30, 200, 9] * 13000)) == {"kernel"}
    fetch, first, second_fetch, second = (call["count"] for call in standin.calls("kernel"))
    assert (fetch, second_fetch, first + second) == (1, 1, 52000)


@pytest.mark.parametrize("strategy", ["batch", "overlap"])
def test_52000_entries_go_in_bounded_pieces(standin, start, strategy):
    client, stream = start(always(strategy))
    assert copy(standin, stream, Batch(client, [1, 30, 200, 9] * 13000)) == {strategy}
    counts = [call["count"] for call in standin.calls(strategy)]
    assert sum(counts) == 52000
    assert max(counts) <= 8192


def test_a_pageable_download_gets_a_loop_only_if_idle_or_it_may_block(standin, start):
    client, stream = start(always("loop"))
    batch = Batch(client, SIZES, "pageable-d2h")
    for flags, behind_work in (0, "batch"), (MAY_BLOCK, "loop"), (MAY_BLOCK | NO_LOOP, "batch"):
        client.cuda("cuStreamSynchronize", stream)
        assert copy(standin, stream, batch, flags=flags) == {"batch" if flags & NO_LOOP else "loop"}
        client.cuda("standin_compute", stream, 1, 100_000, 1000)
        assert copy(standin, stream, batch, flags=flags) == {behind_work}


@needs_kernels
class TestRoutes:
    def test_one_query_covers_an_allocation_and_a_vouched_route_needs_none(self, standin, start):
        client, stream = start(always("kernel"))
        batch = Batch(client, [64] * 500, "h2d")
        assert copy(standin, stream, batch, route="h2d") == {"kernel"}
        assert not standin.calls("pointer")
        for calls in 1, 2:
            copy(standin, stream, batch)
            assert len(standin.calls("pointer")) == 2 * calls

    def test_a_single_copy_needs_no_query_where_the_route_cannot_matter(self, standin, start):
        client, stream = start(standin_entry())
        for route in ROUTES:
            assert copy(standin, stream, Batch(client, [100], route)) == {"overlap"}
        assert not standin.calls("pointer")

    def test_a_single_upload_finds_its_route_only_where_it_gets_a_loop(self, standin, start):
        best = {"h2d": {"latency": {"1": "flag <= 4KiB < loop"}}}
        client, stream = start(standin_entry(best=best))
        assert copy(standin, stream, Batch(client, [4096], "h2d")) == {"overlap"}
        assert not standin.calls("pointer")
        assert copy(standin, stream, Batch(client, [4097], "h2d")) == {"loop"}

    def test_the_kernel_stands_in_for_a_refused_batch_call(self, standin, start):
        best = {"d2d": {"latency": {"1": "flag", "512": "kernel"}}}
        client, stream = start(standin_entry(best=best))
        batch = Batch(client, SIZES)
        assert copy(standin, stream, batch) == {"overlap"}
        assert copy(standin, LEGACY, batch) == {"kernel"}
        assert copy(standin, LEGACY, batch, flags=NO_KERNEL) == {"loop"}
        assert copy(standin, LEGACY, Batch(client, SIZES, "pageable-h2d")) == {"loop"}

    def test_entries_in_many_allocations(self, standin, start):
        client, stream = start(always("kernel"))
        assert copy(standin, stream, *(Batch(client, [50, 60]) for _ in range(40))) == {"kernel"}

    def test_mixed_routes_are_split_where_that_pays(self, standin, start):
        client, stream = start(always("kernel"))
        many = [Batch(client, [100] * 20, route) for route in ROUTES]
        assert copy(standin, stream, *many) - {"batch", "overlap"} == {"kernel"}
        assert [call["count"] for call in standin.calls(*COPIES)] == [20, 20, 20, 40]
        few = [Batch(client, [9, 0], route) for route in ROUTES]
        assert copy(standin, stream, *few) == {"batch"}

    @pytest.mark.parametrize("side", ["src", "dst"])
    @pytest.mark.parametrize("kind", ["pageable", "managed", "peer", "aliased", "unmapped"])
    def test_memory_that_the_kernel_is_never_given(self, standin, start, kind, side):
        client, stream = start(always("kernel"), gpus=2, registered=kind)
        if kind == "peer":
            client.enter(1)
            memory = client.allocate("device", MIB)
            client.make("cuCtxPopCurrent")
        else:
            memory = client.allocate(kind, MIB)
        if kind in ("aliased", "unmapped"):
            client.cuda("cuMemHostRegister", memory, MIB, 0)
        odd = Batch(client, [5000] * 10, **{side: memory})
        assert "kernel" not in copy(standin, stream, odd)
        copy(standin, stream, odd, Batch(client, SIZES))
        assert [call["count"] for call in standin.calls("kernel")] == [len(SIZES)]

    def test_registered_memory_is_pinned_unless_read_only_and_written(self, standin, start):
        client, stream = start(always("kernel"))
        plain, read_only = client.pageable(MIB), client.pageable(MIB)
        client.cuda("cuMemHostRegister", plain, MIB, 0)
        client.cuda("cuMemHostRegister", read_only, MIB, 8)
        assert copy(standin, stream, Batch(client, SIZES, dst=plain)) == {"kernel"}
        assert "kernel" not in copy(standin, stream, Batch(client, SIZES, dst=read_only))


@pytest.mark.parametrize("strategy", STRATEGIES[2:])
class TestContexts:
    @pytest.mark.parametrize("make", ["primary", "created"])
    def test_a_stream_of_another_gpu_gets_that_gpus_policy(self, standin, start, strategy, make):
        client, _ = start(always("loop", 0), always(strategy, 1), gpus=2)
        current = client.make("cuCtxGetCurrent")
        if make == "primary":
            client.enter(1)
        else:
            client.make("cuCtxCreate_v2", 0, 1)
        stream, batch = client.stream(), Batch(client, SIZES)
        client.make("cuCtxPopCurrent")
        client.call("copytune_load_kernel", stream)
        assert copy(standin, stream, batch) == {strategy}
        assert standin.calls(strategy)[0]["gpu"] == 1
        assert client.make("cuCtxGetCurrent") == current

    def test_a_thread_with_no_current_context(self, standin, start, strategy):
        client, _ = start(always("loop", 0), always(strategy, 1), gpus=3)
        client.enter(1)
        stream, batch = client.stream(), Batch(client, SIZES, "d2h")
        for _ in range(2):
            client.make("cuCtxPopCurrent")
        client.call("copytune_load_kernel", stream)
        for handle in stream, PER_THREAD:
            assert copy(standin, handle, batch) == {strategy}
            assert client.make("cuCtxGetCurrent") == 0
        assert len(standin.calls("context")) == 2
