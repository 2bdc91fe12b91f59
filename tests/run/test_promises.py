# SPDX-License-Identifier: Apache-2.0
"""An intercepted copy waits for nothing new, blocks no longer, and has the driver's bytes."""

import os
import random
import struct

import pytest
from copying import COPIES, LEGACY, Batch, always, arrays, staged, timed
from running import PRELOAD, preloading
from support import KIB, MIB, needs_kernels, run, write_policy

HELD_US = 100_000
IN_STREAM_ORDER, DURING_CALL, IN_ANY_ORDER = 1, 2, 3
NOT_INITIALIZED = 3
UP, DOWN = "pageable-h2d", "pageable-d2h"
KERNEL_ALWAYS = {"COPYTUNE_KERNEL": "always"}


def eager():
    """An entry that takes the kernel or stages wherever it can, and has times to sample by."""
    rows = {key: always("kernel")[key] for key in ("best", "strided", "host_strided")}
    rows |= {key: staged()[key] for key in ("preferred", "staging")}
    return timed(**rows, host_threads={"pin": "2MiB 0"})


@pytest.fixture
def start(standin, start_client, policy_path):
    def start(entry, is_tuned=True, env=None, **scenario):
        write_policy(policy_path, entry)
        standin.play(log=True, late=1, **scenario)
        client = start_client(**(preloading(PRELOAD) if is_tuned else {}), **(env or {}))
        client.start_cuda()
        client.enter(0)
        return client

    return start


def copy_single(batch, stream):
    batch.client.cuda("cuMemcpyAsync", *batch.dsts, *batch.srcs, *batch.sizes, stream)


def copy_batch(batch, stream, order=IN_STREAM_ORDER, overlap=False):
    attributes = struct.pack("5iI", order, 0, 0, 0, 0, overlap)
    batch.client.cuda("cuMemcpyBatchAsync_v2", *arrays(batch), attributes, bytes(8), 1, stream)


def copy_rows(batch, stream, rows=16):
    """The first half of each row of a single copy."""
    pitch = batch.sizes[0] // rows
    sides = (struct.pack("2Qi4Q", 0, 0, 4, 0, it[0], 0, pitch) for it in (batch.srcs, batch.dsts))
    shape = struct.pack("2Q", pitch // 2, rows)
    batch.client.cuda("cuMemcpy2DAsync_v2", b"".join(sides) + shape, stream)


def now_us(client):
    return client.word("standin_pass_us", 0)


def hold(client, stream, kernels=1):
    """Fills the SMs. Any further kernel waits in the compute queue."""
    client.cuda("standin_compute", stream, kernels, HELD_US, HELD_US)


def play(client, seed):
    """Yields the words, the outcome (0 done, 1 held, 2 blocked) and the bytes of each step."""
    draw = random.Random(seed)
    streams = [client.stream() for _ in range(3)]
    for _ in range(40):
        route = draw.choice(["d2d", "h2d", "d2h", UP, DOWN])
        form = draw.choice([copy_single, copy_rows, copy_batch, copy_batch])
        sizes = [draw.choice([KIB, 100 * KIB, MIB + 5, 3 * MIB])]
        more = {}
        if form is copy_batch:
            sizes = draw.choice([sizes, [2 * KIB] * 64])
            more = {"order": draw.randint(1, 3), "overlap": draw.random() < 0.5}
        batch, stream = Batch(client, sizes, route), draw.choice(streams)
        hold(client, streams[0], draw.randint(0, 2))
        if draw.random() < 0.3:
            copy_single(Batch(client, [100 * KIB], draw.choice(["h2d", "d2h"])), streams[0])
        started_us = now_us(client)
        form(batch, stream, **more)
        blocked = now_us(client) - started_us > HELD_US / 2
        client.cuda("cuStreamSynchronize", stream)
        held = now_us(client) - started_us > HELD_US / 2
        client.cuda("cuCtxSynchronize")
        words = f"{form.__name__} {route} {len(sizes)} x {sizes[0]} {more}"
        yield words, blocked + held, client.get(batch.dst, len(batch.expected))


def harmed_steps(start, seed, env=None, **scenario):
    plain = list(play(start(eager(), is_tuned=False, **scenario), seed))
    tuned = play(start(eager(), env=env, **scenario), seed)
    return [
        words
        for (words, outcome, data), (_, tuned_outcome, tuned_data) in zip(plain, tuned, strict=True)
        if tuned_outcome > outcome or tuned_data != data
    ]


@pytest.mark.parametrize("connections", [1, 8])
@pytest.mark.parametrize("seed", range(3))
def test_random_programs_come_to_no_harm(standin, start, seed, connections):
    assert harmed_steps(start, seed, connections=connections) == []
    assert any(
        it["kind"] == "pinned" and it["bytes"] == 128 * KIB for it in standin.calls("allocate")
    )


@needs_kernels
def test_random_programs_would_show_a_new_dependency(start):
    assert harmed_steps(start, 0, env=KERNEL_ALWAYS)


@needs_kernels
@pytest.mark.parametrize(
    ("route", "overlap", "cuda", "by_default"),
    [
        ("h2d", False, 13020, "batch"),
        ("d2h", True, 13020, "overlap"),
        (UP, False, 13020, "batch"),
        ("d2d", True, 13020, "overlap"),
        ("d2d", False, 13020, "kernel"),
        ("d2d", True, 13000, "kernel"),
    ],
)
def test_the_kernel_stands_in_only_for_the_drivers_own(
    standin, start, route, overlap, cuda, by_default
):
    entry = {**eager(), "cuda": f"13.{cuda % 1000 // 10}", "flag_works": cuda > 13000}
    for env, expected in ({}, by_default), (KERNEL_ALWAYS, "kernel"):
        client = start(entry, env=env, cuda=cuda)
        stream = client.stream()
        copy_batch(Batch(client, [2 * KIB] * 48, route), stream, overlap=overlap)
        ours = [it["call"] for it in standin.calls(*COPIES) if it["stream"] == "created"]
        assert set(ours) == {expected}


@needs_kernels
@pytest.mark.parametrize(("multicast", "mapped"), [(1, 1), (1, 0), (0, 1)])
def test_memory_that_may_be_multicast_gets_no_kernel(standin, start, multicast, mapped):
    client = start(eager(), multicast=multicast, mapped=mapped)
    copy_batch(Batch(client, [KIB] * 8), client.stream())
    assert bool(standin.calls("kernel")) != bool(multicast and mapped)


@pytest.mark.parametrize("route", [UP, DOWN])
@pytest.mark.parametrize(
    ("form", "scenario"), [(copy_batch, {}), (copy_single, {"pageable_access": 1})]
)
def test_a_call_that_need_not_block_is_staged_only_on_an_idle_stream(
    standin, start, form, scenario, route
):
    client = start(staged(), **scenario)
    stream, batch = client.stream(), Batch(client, [MIB], route)
    form(batch, stream)
    chunks = len(standin.calls(*COPIES))
    assert chunks >= 8
    hold(client, stream)
    form(batch, stream)
    assert [it["bytes"] for it in standin.calls(*COPIES)[chunks:]] == [MIB]
    assert not standin.calls("host_function")


def test_a_long_upload_on_a_busy_stream_reads_only_its_head_early(start):
    client = start(staged("1KiB 1 x 2MiB"))
    stream, batch = client.stream(), Batch(client, [8 * MIB], UP)
    copy_single(batch, stream)
    client.cuda("cuStreamSynchronize", stream)
    old = client.get(batch.srcs[0], 8 * MIB)
    hold(client, stream)
    zero_source = client.array([batch.srcs[0], client.pageable(8 * MIB), 8 * MIB])
    client.cuda("standin_host_node", stream, client.word("dlsym", 0, "standin_move"), zero_source)
    copy_single(batch, stream)
    client.cuda("cuStreamSynchronize", stream)
    arrived = client.get(batch.dsts[0], 8 * MIB)
    assert arrived.startswith(old[: 2 * MIB - 16])  # a chunk ends at an aligned address
    assert arrived.endswith(bytes(6 * MIB))


def host_function_by(call):
    def enqueue(client, stream):
        client.cuda(call, stream, client.word("dlsym", 0, "getpid"), 0, 0)

    return pytest.param(enqueue, True, id=call)


def download_in_a_batch(client, stream):
    copy_batch(Batch(client, [MIB], DOWN), stream)


def download_pinned_in_a_batch(client, stream):
    copy_batch(Batch(client, [MIB], "d2h"), stream)


@pytest.mark.parametrize("size", [MIB, 8 * MIB])
@pytest.mark.parametrize(
    ("earlier_work", "may_write_source"),
    [
        host_function_by("cuLaunchHostFunc"),
        host_function_by("cuLaunchHostFunc_v2"),
        host_function_by("cuStreamAddCallback"),
        (download_in_a_batch, True),
        (download_pinned_in_a_batch, False),
    ],
)
def test_the_driver_reads_a_source_that_pending_work_may_write(
    standin, start, earlier_work, may_write_source, size
):
    client = start(staged())
    stream, batch = client.stream(), Batch(client, [size], UP)

    def is_staged():
        events = len(standin.calls("record"))
        copy_single(batch, stream)
        client.cuda("cuStreamSynchronize", stream)
        assert batch.arrived()
        return len(standin.calls("record")) > events

    hold(client, stream)
    earlier_work(client, stream)
    assert is_staged() != may_write_source
    client.word("standin_pass_us", 1000)
    assert is_staged()


def test_no_chunk_is_short_enough_to_go_by_the_compute_queue(standin, start):
    client = start(staged())
    copy_single(Batch(client, [MIB + 5], UP), LEGACY)
    sizes = [it["bytes"] for it in standin.calls(*COPIES)]
    assert sum(sizes) == MIB + 5
    assert len(sizes) > 8
    assert min(sizes) >= 64 * KIB


@pytest.mark.parametrize("blocking_sync", [0, 1])
def test_a_program_that_asks_to_sleep_does_not_spin_in_the_driver(standin, start, blocking_sync):
    client = start(staged(), blocking_sync=blocking_sync)
    stream, batch = client.stream(), Batch(client, [MIB], DOWN)
    client.cuda("standin_compute", stream, 1, 1500, 1500)
    copy_single(batch, stream)
    assert batch.arrived()
    assert bool(standin.calls("spin")) != bool(blocking_sync)


def test_a_weak_reference_with_no_driver_behind_it_gives_an_error(tmp_path):
    source = tmp_path / "weak.c"
    source.write_text(
        "__attribute__((weak)) int cuMemcpy(void *, void *, long);\n"
        "int main(void) { return cuMemcpy ? cuMemcpy(0, 0, 0) : 0; }\n"
    )
    run(*os.environ.get("CC", "cc").split(), "-fPIC", "-o", tmp_path / "weak", source)
    run(tmp_path / "weak", env=preloading(PRELOAD), status=NOT_INITIALIZED)


@pytest.mark.parametrize(("rows", "is_staged"), [(16, True), (8192, False)])
def test_narrow_rows_are_not_staged_on_the_strength_of_the_kernel(standin, start, rows, is_staged):
    times = {DOWN: {"loop": "start 8, 64B 0.3", "staged": "start 10, 64B 0.01"}}
    client = start({**staged(), "strided": times, "host_strided": times})
    copy_rows(Batch(client, [MIB], DOWN), client.stream(), rows)
    assert (len(standin.calls(*COPIES)) > 1) == is_staged


@needs_kernels
def test_a_plain_device_copy_stays_the_drivers_whatever_its_latency(standin, start):
    client = start(eager())
    dst, src = (client.allocate("device", MIB) for _ in range(2))
    client.cuda("cuMemcpyAsync", dst, src, MIB, client.stream())
    assert [it["call"] for it in standin.calls(*COPIES)] == ["loop"]


def test_short_single_copies_are_not_even_looked_at(standin, start):
    client = start(staged())
    for route in UP, DOWN, "h2d", "d2d":
        copy_single(Batch(client, [64 * KIB], route), LEGACY)
    assert [it["bytes"] for it in standin.calls(*COPIES)] == [64 * KIB] * 4
    assert not standin.calls("pointer")
