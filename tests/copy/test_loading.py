# SPDX-License-Identifier: Apache-2.0
"""When libcopytune-cuda loads its kernel, which waits for every running one."""

import pytest
from copying import NO_KERNEL, NO_LOAD, SIZES, Batch, always, arrays, copy, options, submit, timed
from support import MIB, needs_kernels

pytestmark = needs_kernels


def calls_until_loaded(standin, stream, batch, most, **given):
    """How many calls go by without a load, of `most`."""
    client, arguments = batch.client, arrays(batch)
    given = client.store(options(**given))
    for calls in range(most):
        assert client.call("copytune_memcpy_batch_async_ex", *arguments, stream, given) == 0
        client.cuda("cuStreamSynchronize", stream)
        if standin.calls("module"):
            return calls
    return most


@pytest.mark.parametrize(
    ("entry", "count", "least", "most"),
    [
        (timed(), 4000, 8, 8),
        (timed(), 64, 35, 50),
        (timed(kernel_load_us=2100), 64, 105, 150),
        (always("kernel"), 400, 45, 55),
    ],
    ids=["great-gain", "small-gain", "slow-load", "no-times"],
)
def test_batches_load_it_once_that_has_paid(standin, start, entry, count, least, most):
    client, stream = start(entry, load=False)
    batch = Batch(client, [64] * count)
    assert least <= calls_until_loaded(standin, stream, batch, 200) <= most
    assert copy(standin, stream, batch) == {"kernel"}


def test_a_known_wait_for_running_kernels_counts_as_cost(standin, start):
    client, stream = start(timed(), load=False)
    client.cuda("standin_compute", client.stream(), 100, 20000, 10)
    assert calls_until_loaded(standin, stream, Batch(client, [MIB]), 5) == 5
    assert calls_until_loaded(standin, stream, Batch(client, [64] * 1000), 30) == 30


def test_a_single_copy_never_loads_it(standin, start):
    client, stream = start(timed(kernel_load_us=0.1, best=always("kernel")["best"]), load=False)
    assert calls_until_loaded(standin, stream, Batch(client, [300000]), 100) == 100


@pytest.mark.parametrize(
    ("given", "configured"),
    [({"goal": "busy"}, {}), ({}, {"goal": "busy"}), ({"flags": NO_LOAD}, {})],
    ids=["busy", "configured", "flag"],
)
def test_loading_can_be_ruled_out_and_taken_early(standin, start, given, configured):
    client, stream = start(always("kernel"), load=False, configured=configured)
    assert calls_until_loaded(standin, stream, Batch(client, [8] * 2000), 30, **given) == 30
    assert client.call("copytune_load_kernel", stream) == 0
    loads = standin.calls("load")
    for count in 1, 50, 150, 300, 600, 1200, 2500:
        assert copy(standin, stream, Batch(client, [8] * count), **given) == {"kernel"}
    assert standin.calls("load") == loads


def test_eight_threads_load_it_once(standin, start):
    client, stream = start(always("kernel"), load=False)
    batch = Batch(client, [8] * 1000)
    for _ in range(6):
        assert submit(stream, batch, request="threads") == 0
    assert client.call("copytune_load_kernel", stream, request="threads") == 0
    assert batch.arrived()
    assert len(standin.calls("module")) == 1
    assert len(standin.calls("kernel")) >= 8


@pytest.mark.parametrize("by_option", [False, True])
def test_it_can_be_turned_off(standin, start, by_option):
    env = {} if by_option else {"COPYTUNE_KERNEL": "0"}
    client, stream = start(always("kernel"), env=env, load=False)
    if not by_option:
        assert client.call("copytune_load_kernel", stream) == 0
    batch = Batch(client, [8] * 2000)
    assert calls_until_loaded(standin, stream, batch, 30, flags=by_option * NO_KERNEL) == 30


def test_copies_go_on_without_a_module_that_does_not_load(standin, start):
    client, stream = start(always("kernel"), load=False, module_error=209)
    for _ in range(25):
        assert copy(standin, stream, Batch(client, [8] * 2000)) == {"batch"}
    assert len(standin.calls("module")) == 1
    assert client.call("copytune_load_kernel", stream) == 209
    assert len(standin.calls("module")) == 1


@pytest.mark.parametrize("starved", ["ct_copy_128", "ct_copy_12320", "ct_copy_fetched", "pinned"])
def test_a_lack_of_memory_is_named_and_passes(standin, start, tmp_path, starved):
    fed = tmp_path / "fed"
    client, stream = start(
        always("kernel"), load=False, env={"COPYTUNE_LOG": "1"}, starve=starved, starve_until=fed
    )
    batch = Batch(client, [8] * 1000)
    assert client.call("copytune_load_kernel", stream) == 2
    assert all(copy(standin, stream, batch) == {"batch"} for _ in range(25))
    assert len(standin.calls("unload")) == len(standin.calls("module")) == 2
    fed.touch()
    assert any(copy(standin, stream, batch) == {"kernel"} for _ in range(25))
    assert [call["count"] for call in standin.calls("kernel")] == [1000]
    assert "out of memory" in client.close()


def test_a_driver_without_the_batch_call_can_run_it(standin, start):
    client, stream = start(always("kernel", cuda="12.4"), cuda=12040)
    assert copy(standin, stream, Batch(client, [8] * 3000)) == {"kernel"}


def test_a_reset_starts_it_all_again(standin, start):
    client, stream = start(timed())
    assert copy(standin, stream, Batch(client, SIZES)) == {"kernel"}
    client.cuda("cuDevicePrimaryCtxReset", 0)
    client.enter(0)
    stream = client.stream()
    batch = Batch(client, [8] * 4000)
    assert [copy(standin, stream, batch) for _ in range(9)] == [{"overlap"}] * 8 + [{"kernel"}]
    assert len(standin.calls("module")) == 2


def test_green_contexts_share_the_primarys(standin, start):
    client, _ = start(timed())
    allocations = len(standin.calls("allocate"))
    batch = Batch(client, SIZES)
    for _ in range(5):
        client.cuda("cuCtxPushCurrent", client.make("standin_green_context"))
        stream = client.stream()
        assert client.call("copytune_load_kernel", stream) == 0
        assert copy(standin, stream, batch) == {"kernel"}
        client.make("cuCtxPopCurrent")
    assert len(standin.calls("module")) == 1
    assert len(standin.calls("allocate")) <= allocations + 4  # the batch's two, and the canaries'
