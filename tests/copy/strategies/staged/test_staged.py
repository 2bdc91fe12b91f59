# SPDX-License-Identifier: Apache-2.0
"""The staged strategy through the public calls. Bytes move late, as they do on a GPU."""

import os
import random
import signal
import time

import pytest
from copying import (
    COPIES,
    LEGACY,
    MAY_BLOCK,
    NO_KERNEL,
    NO_LOOP,
    PER_THREAD,
    READ_NOW,
    SIZES,
    Batch,
    always,
    staged,
    submit,
)
from daemon.process import wait_for
from support import KIB, MIB, SANITIZED, needs_kernels, needs_two_cpus

UP, DOWN = PAGEABLE = "pageable-h2d", "pageable-d2h"
ILLEGAL_ADDRESS, NOT_READY = 700, 600
MANY_THREADS = {"COPYTUNE_THREADS": ""}


@pytest.fixture
def begin(start):
    return lambda entry=None, **more: start(entry or staged(), late=1, load=False, **more)


def finish(stream, *batches, **given):
    for batch in batches:
        batch.clear()
    assert submit(stream, *batches, **given) == 0
    batches[0].client.cuda("cuStreamSynchronize", stream)
    assert all(batch.arrived() for batch in batches)


def hold(client, stream):
    client.cuda("standin_compute", stream, 1, 100_000, 1000)


def is_held(client, stream):
    return client.call("cuStreamQuery", stream) == NOT_READY


def pinned_bytes(standin):
    return sum(it["bytes"] for it in standin.calls("allocate") if it["kind"] == "pinned")


def status_of(task, key):
    lines = (task / "status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines)[key]


def is_at_rest(task):
    """It sleeps. While no CPU is idle, it wakes four times a second to look for one."""
    sleeps = int(status_of(task, "voluntary_ctxt_switches"))
    time.sleep(0.3)
    is_asleep = status_of(task, "State").startswith("S")
    return is_asleep and int(status_of(task, "voluntary_ctxt_switches")) - sleeps <= 2


@pytest.mark.parametrize("route", PAGEABLE)
@pytest.mark.parametrize("cuda", [12040, 13000, 13020])
def test_every_byte_arrives_on_any_stream(standin, begin, route, cuda):
    entry = {**staged(), "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}"}
    client, stream = begin(entry, env=MANY_THREADS, cuda=cuda)
    batch = Batch(client, [*SIZES, 3 * MIB + 1, *SIZES], route)
    for each in stream, LEGACY, PER_THREAD:
        finish(each, batch)
        hold(client, each)
        finish(each, batch)
    assert pinned_bytes(standin) > 0


@needs_kernels
@pytest.mark.parametrize("route", PAGEABLE)
def test_small_entries_are_packed_and_cross_by_the_pinned_routes_pick(standin, start, route):
    client, stream = start(staged(link="kernel"), late=1)
    finish(stream, Batch(client, [100] * 500, route))
    assert [(it["call"], it["count"]) for it in standin.calls(*COPIES)] == [("kernel", 500)]
    assert len(standin.calls("pointer")) < 10


@needs_kernels
def test_the_chunks_of_one_batch_do_not_load_the_kernel(standin, begin):
    client, stream = begin({**staged(link="kernel"), "kernel_load_us": 1})
    finish(stream, Batch(client, [10 * KIB] * 400, UP))
    assert len(standin.calls("batch")) > 20
    assert not standin.calls("module")


@needs_kernels
@pytest.mark.parametrize("route", PAGEABLE)
def test_thousands_of_ragged_entries(start, route):
    client, stream = start(staged("1KiB 4 x 1MiB", link="kernel"), env=MANY_THREADS)
    draw = random.Random(1)
    finish(stream, Batch(client, [int(100 * 2048 ** draw.random()) for _ in range(2000)], route))


def test_large_entries_are_cut_into_the_policys_chunks(standin, begin):
    client, stream = begin(staged("1KiB 1 x 128KiB, 2MiB 1 x 512KiB"))
    for size, chunk in (MIB, 128 * KIB), (4 * MIB, 512 * KIB):
        before = len(standin.calls(*COPIES))
        finish(stream, Batch(client, [size], UP))
        assert max(it["bytes"] for it in standin.calls(*COPIES)[before:]) == chunk


def test_a_lone_pageable_entry_among_others_is_staged(standin, begin):
    client, stream = begin()
    finish(stream, Batch(client, SIZES), Batch(client, [MIB], UP))
    assert max(it["bytes"] for it in standin.calls(*COPIES)) == 128 * KIB


def test_a_download_behind_other_work_does_not_wait(standin, begin):
    client, stream = begin()
    batch = Batch(client, [*SIZES, 5 * MIB], DOWN)
    hold(client, stream)
    assert submit(stream, batch) == 0
    assert is_held(client, stream) and batch.untouched()
    client.cuda("cuStreamSynchronize", stream)
    assert batch.arrived() and len(standin.calls("host_function")) == 1

    short = Batch(client, [MIB], DOWN)
    hold(client, stream)
    assert submit(stream, short) == 0
    assert is_held(client, stream) and short.untouched()
    client.cuda("cuStreamSynchronize", stream)
    assert short.arrived() and len(standin.calls("host_function")) == 1

    batch.clear()
    hold(client, stream)
    assert submit(stream, batch, flags=MAY_BLOCK) == 0
    assert batch.arrived() and len(standin.calls("host_function")) == 1


@pytest.mark.parametrize("strategy", ["loop", "batch", "staged", None])
@pytest.mark.parametrize("flags", [0, MAY_BLOCK])
def test_a_source_is_read_in_stream_order(start, strategy, flags):
    client, stream = start(*[always(strategy)] if strategy else [], late=1, load=False)
    for each in stream, LEGACY:
        batch = Batch(client, [3000], UP)
        right = client.allocate("pinned", 3000)
        client.put(right, client.get(batch.srcs[0], 3000))
        client.put(batch.srcs[0], bytes(3000))
        hold(client, each)
        client.cuda("cuLaunchHostFunc", each, *writer(client, batch.srcs[0], right, 3000))
        finish(each, batch, flags=flags)


def writer(client, dst, src, size):
    """A host function and its argument, which copy those bytes."""
    function = client.word("dlsym", 0, "standin_move")
    return function, client.array([dst, src, size])


@pytest.mark.parametrize("strategy", ["loop", "batch", "staged", None])
def test_read_now_lets_the_source_go_and_does_not_wait(start, strategy):
    client, stream = start(*[always(strategy)] if strategy else [], late=1, load=False)
    managed = client.allocate("managed", MIB)
    batches = Batch(client, [100, 30000], UP), Batch(client, [50], UP, dst=managed)
    pinned = Batch(client, [100], "h2d")
    data = client.get(pinned.srcs[0], 100)
    client.put(pinned.srcs[0], bytes(100))
    hold(client, stream)
    client.cuda(
        "cuLaunchHostFunc", stream, *writer(client, pinned.srcs[0], client.store(data), 100)
    )
    assert submit(stream, *batches, pinned, flags=READ_NOW) == 0
    assert is_held(client, stream)
    for batch in batches:
        for source, size in zip(batch.srcs, batch.sizes, strict=True):
            client.put(source, bytes(size))
    client.cuda("cuStreamSynchronize", stream)
    assert all(batch.arrived() for batch in (*batches, pinned))


def test_slots_in_flight_are_not_reused_and_pinned_memory_is_bounded(standin, begin):
    client, stream = begin()
    sizes = [100, 200 * KIB, 400 * KIB, 900 * KIB, 2 * MIB - KIB] * 20
    batches = [Batch(client, [size + number, 1], DOWN) for number, size in enumerate(sizes)]
    hold(client, stream)
    assert {submit(stream, batch) for batch in batches} == {0}
    assert is_held(client, stream)
    client.cuda("cuStreamSynchronize", stream)
    assert all(batch.arrived() for batch in batches)
    assert 32 * MIB < pinned_bytes(standin) <= 64 * MIB

    # Another context of the GPU has no allowance of its own, until the first has ended.
    before = pinned_bytes(standin)
    client.make("cuCtxCreate_v2", 0, 0)
    finish(client.stream(), Batch(client, [MIB], UP))
    assert pinned_bytes(standin) <= 64 * MIB
    client.cuda("cuDevicePrimaryCtxReset", 0)
    finish(client.stream(), Batch(client, [MIB], UP))
    assert pinned_bytes(standin) > before


def test_nothing_exists_until_a_copy_needs_it(standin, begin):
    client, stream = begin(env=MANY_THREADS)
    finish(stream, Batch(client, SIZES))
    assert pinned_bytes(standin) == 0
    finish(stream, Batch(client, [100, 200], UP))
    assert pinned_bytes(standin) == 128 * KIB
    assert not client.helpers()


@pytest.mark.parametrize("route", PAGEABLE)
def test_without_pinned_memory_the_driver_copies(standin, begin, route, tmp_path):
    client, stream = begin(starve="pinned", starve_until=tmp_path / "enough")
    batch = Batch(client, [*SIZES, MIB], route)
    finish(stream, batch)
    assert [it["bytes"] for it in standin.calls(*COPIES)] == [sum(batch.sizes)]
    (tmp_path / "enough").touch()
    finish(stream, batch)
    assert pinned_bytes(standin) > 0


@pytest.mark.skipif(SANITIZED, reason="the sanitizer makes the threads")
def test_without_threads_the_caller_copies(begin):
    client, stream = begin(env=MANY_THREADS)
    attributes = client.pageable(128)
    client.cuda("pthread_attr_init", attributes)
    client.cuda("pthread_attr_setstacksize", attributes, 1 << 60)
    client.cuda("pthread_setattr_default_np", attributes)
    finish(stream, Batch(client, [4 * MIB], UP))
    assert not client.helpers()


@pytest.mark.parametrize("route", PAGEABLE)
@pytest.mark.parametrize("is_queued", [False, True])
def test_an_error_in_mid_copy_is_returned_and_the_next_copy_works(begin, route, is_queued):
    client, stream = begin(env=MANY_THREADS, failing_copy=2)
    batch = Batch(client, [7 * MIB], route)
    if is_queued:
        hold(client, stream)
    assert submit(stream, batch, flags=READ_NOW) == ILLEGAL_ADDRESS
    other = Batch(client, [MIB, 6 * MIB], route)
    finish(client.stream(), other)
    client.cuda("cuStreamSynchronize", stream)
    finish(stream, batch)


@pytest.mark.parametrize(
    ("env", "flags"), [({"COPYTUNE_STAGED": "0"}, 0), ({}, NO_KERNEL | NO_LOOP)]
)
def test_it_can_be_ruled_out(standin, begin, env, flags):
    client, stream = begin(env=env)
    finish(stream, Batch(client, [MIB], UP), flags=flags)
    assert pinned_bytes(standin) == 0


def test_under_capture_the_driver_keeps_the_copy(standin, start):
    client, stream = start(staged(), load=False)
    batch = Batch(client, [MIB, 100], UP)
    client.cuda("cuStreamBeginCapture", stream, 0)
    assert submit(stream, batch) == 0
    graph = client.make("cuStreamEndCapture", before=[stream])
    client.cuda("cuGraphLaunch", graph, stream)
    assert batch.arrived() and pinned_bytes(standin) == 0


def test_old_lookups_are_never_told_of_it_and_keep_their_loop(begin):
    client, _ = begin(staged(link="loop"))
    for route in 4, 5:
        assert COPIES[client.call("copytune_choose", 0, route, 0, 1, MIB, 0) - 1] == "loop"
        assert COPIES[client.call("copytune_choose", 0, route, 0, 1, MIB, 3) - 1] == "batch"


@pytest.mark.parametrize("limit", ["1", "0", "affinity"])
def test_one_thread_means_no_helper(begin, limit):
    client, stream = begin(env={"COPYTUNE_THREADS": "" if limit == "affinity" else limit})
    if limit == "affinity":
        os.sched_setaffinity(client.process.pid, {min(os.sched_getaffinity(0))})
    finish(stream, Batch(client, [4 * MIB], UP))
    assert not client.helpers()


@needs_two_cpus
def test_helpers_block_signals_rest_and_let_the_process_fork_and_end(begin):
    client, stream = begin(env={"COPYTUNE_THREADS": "2"})
    finish(stream, Batch(client, [4 * MIB], UP))
    (helper,) = client.helpers()
    wait_for(lambda: is_at_rest(helper))
    assert os.sched_getscheduler(int(helper.name)) == os.SCHED_BATCH
    assert os.sched_getscheduler(client.process.pid) == os.SCHED_OTHER
    blocked = int(status_of(helper, "SigBlk"), 16)
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGCHLD, signal.SIGUSR1:
        assert blocked >> (number - 1) & 1
    assert client.call("standin_fork") == 0
    for handle in client.handles:
        client.cuda("dlclose", handle)
    client.close()


@pytest.mark.parametrize(("route", "spares"), [(DOWN, 3), (UP, 0)])
def test_only_a_run_of_downloads_gets_spare_slots(begin, standin, route, spares):
    client, stream = begin(staged("1KiB 1 x 256KiB"))
    batch = Batch(client, [MIB - 512], route)
    for _ in range(64):
        finish(stream, batch, flags=MAY_BLOCK)
    assert sum(it["bytes"] == 2 * MIB for it in standin.calls("allocate")) == spares
