# SPDX-License-Identifier: Apache-2.0
"""libcopytune-cuda beside other streams' work, in the stand-in's virtual time."""

from collections.abc import Callable

import pytest
from copying import CANARIES, COPIES, Batch, always, arrays, options, timed
from support import KIB, MIB, Standin, needs_kernels, standin_entry

pytestmark = needs_kernels

PRODUCT_US, BLOCK_US = 1500, 400
FOLLOWS_WITHIN = 32


class Caller:
    """Makes the same call again and again, and waits for each."""

    def __init__(self, standin, client, stream, sizes, route="d2d", **given):
        self.standin, self.client, self.stream = standin, client, stream
        self.batch = Batch(client, sizes, route)
        self.arguments = *arrays(self.batch), stream, client.store(options(**given))

    def submit(self):
        """Returns the strategy."""
        assert self.client.call("copytune_memcpy_batch_async_ex", *self.arguments) == 0
        return [it["call"] for it in self.standin.calls(*COPIES) if it["stream"] != CANARIES][-1]

    def picks(self, calls, before=lambda: None):
        picks = []
        for _ in range(calls):
            before()
            picks.append(self.submit())
            self.client.cuda("cuStreamSynchronize", self.stream)
            self.client.word("standin_pass_us", 100)
        assert self.batch.arrived()
        return picks

    def settles_on(self, before=lambda: None):
        """What every call takes, once the choice has had its time to follow."""
        (pick,) = set(self.picks(FOLLOWS_WITHIN + 20, before)[FOLLOWS_WITHIN:])
        return pick


def start_products(client, stream=None, block_us=BLOCK_US):
    stream = stream or client.stream()
    client.cuda("standin_compute", stream, 400, PRODUCT_US, block_us)
    return stream


@pytest.mark.parametrize(
    ("sizes", "route", "idle", "beside"),
    [
        ([MIB], "d2d", "batch", "overlap"),
        ([KIB] * 16, "d2d", "kernel", "overlap"),
        ([KIB] * 16, "h2d", "kernel", "batch"),
        ([64] * 1000, "d2d", "kernel", "kernel"),
        ([4 * KIB], "d2d", "overlap", "overlap"),
    ],
    ids=["single", "short", "upload", "long", "small"],
)
def test_the_choice_follows_a_load_that_comes_and_goes(standin, start, sizes, route, idle, beside):
    client, stream = start(timed())
    caller = Caller(standin, client, stream, sizes, route)
    for _ in range(2):
        assert caller.settles_on() == idle
        products = start_products(client)
        assert caller.settles_on() == beside
        client.cuda("cuStreamSynchronize", products)


def test_a_small_copy_beside_compute_still_needs_no_pointer_query(standin, start):
    client, stream = start(timed())
    start_products(client)
    assert Caller(standin, client, stream, [MIB]).settles_on() == "overlap"
    before = len(standin.calls("pointer"))
    assert set(Caller(standin, client, stream, [KIB]).picks(70)) == {"overlap"}
    assert len(standin.calls("pointer")) - before <= 2 * 10  # only samples need their route


def test_short_blocks_keep_the_kernel_worth_its_wait(standin, start):
    client, stream = start(timed())
    start_products(client, block_us=20)
    assert Caller(standin, client, stream, [KIB] * 200).settles_on() == "kernel"


def test_compute_on_the_callers_own_stream_is_no_wait(standin, start):
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [KIB] * 16)
    picks = caller.picks(
        40, lambda: client.cuda("standin_compute", stream, 1, PRODUCT_US, BLOCK_US)
    )
    assert set(picks) == {"kernel"}


def test_a_busy_copy_engine_sends_copies_to_the_sms(standin, start):
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [100 * KIB], "h2d")
    other, upload = client.stream(), Batch(client, [16 * MIB], "h2d")

    def transfer():
        client.cuda("cuStreamSynchronize", other)
        client.cuda("cuMemcpyAsync", *upload.dsts, *upload.srcs, *upload.sizes, other)

    assert caller.settles_on() == "overlap"
    assert caller.settles_on(transfer) == "kernel"
    assert caller.settles_on() == "overlap"


@pytest.mark.parametrize(("call_gap_us", "burst_gap_us"), [(3000, 0), (1000, 3000), (50, 2000)])
def test_a_wait_that_comes_in_bursts_is_learned(
    standin: Standin, start: Callable, call_gap_us: int, burst_gap_us: int
) -> None:
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [100 * KIB], "h2d")
    other, burst_us = client.stream(), 4000
    caller.settles_on()
    waits = []
    for _ in range(50):
        client.cuda("standin_upload", other, burst_us)
        waits.append(0)
        now_us = client.word("standin_pass_us", 10)
        end_us = now_us + burst_us + burst_gap_us
        while now_us < end_us:
            assert client.call("copytune_memcpy_batch_async_ex", *caller.arguments) == 0
            client.cuda("cuStreamSynchronize", stream)
            waits[-1] += client.word("standin_pass_us", 0) - now_us > 500
            now_us = client.word("standin_pass_us", call_gap_us)
    assert waits[0] and not any(waits[30:])
    assert caller.settles_on(lambda: client.word("standin_pass_us", 2000)) == "overlap"


def test_the_first_wait_of_a_rare_caller_is_learned(standin: Standin, start: Callable) -> None:
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [100 * KIB], "h2d")
    other = client.stream()

    def rest() -> None:
        client.word("standin_pass_us", 2000000)

    def rest_and_upload() -> None:
        rest()
        client.cuda("standin_upload", other, 4000)

    assert caller.settles_on(rest) == "overlap"
    assert caller.picks(3, rest_and_upload) == ["overlap", "kernel", "kernel"]


def test_the_kernel_keeps_to_few_blocks_on_the_link_beside_compute(standin, start):
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [2 * KIB] * 1000, "h2d")
    assert caller.settles_on() == "kernel"
    assert standin.calls("grid")[-1]["blocks"] == 32
    start_products(client, block_us=120)
    assert caller.settles_on() == "kernel"
    assert max(call["blocks"] for call in standin.calls("grid")[-5:]) == 4


def test_two_streams_that_copy_in_opposite_directions_leave_the_kernel(standin, start):
    client, stream = start(timed())
    up = Caller(standin, client, stream, [256 * KIB] * 16, "h2d")
    down = Caller(standin, client, client.stream(), [256 * KIB] * 16, "d2h")
    assert up.submit() == "kernel"
    assert (down.submit(), up.submit()) == ("batch", "batch")
    client.cuda("cuStreamSynchronize", stream)
    client.word("standin_pass_us", 2000)
    assert up.settles_on() == "kernel"


@pytest.mark.parametrize(
    ("entries", "given", "configured"),
    [
        ([timed()], {"goal": "latency"}, {}),
        ([timed()], {"goal": "throughput"}, {}),
        ([timed()], {}, {"goal": "latency"}),
        ([standin_entry()], {}, {}),
        ([], {}, {}),
    ],
    ids=["latency", "throughput", "configured", "no-times", "no-policy"],
)
def test_what_does_not_follow_takes_no_samples(standin, start, entries, given, configured):
    client, stream = start(*entries, configured=configured)
    start_products(client)
    assert set(Caller(standin, client, stream, [MIB], **given).picks(20)) == {"batch"}
    assert not standin.calls("record")


def test_busy_starts_from_its_ranges_and_learns_that_the_gpu_is_idle(standin, start):
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [MIB], goal="busy")
    assert caller.picks(1) == ["overlap"]
    assert caller.settles_on() == "batch"


def test_samples_are_few_and_never_waited_for(standin, start):
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [MIB])
    caller.picks(200)
    assert 4 <= len(standin.calls("record")) <= 2 * 200 / 7
    start_products(client)
    synchronized, started_us = len(standin.calls("synchronize")), client.word("standin_pass_us", 0)
    for _ in range(40):
        caller.submit()
    assert len(standin.calls("synchronize")) == synchronized
    assert client.word("standin_pass_us", 0) - started_us < BLOCK_US


@pytest.mark.parametrize("gap_us", [0, 500, 3000, 25000])
def test_pauses_add_few_samples(standin: Standin, start: Callable, gap_us: int) -> None:
    client, stream = start(timed())
    caller = Caller(standin, client, stream, [100 * KIB], "h2d")
    caller.picks(400, lambda: client.word("standin_pass_us", gap_us))
    assert len(standin.calls("record")) <= 2 * 400 / 10


@pytest.mark.parametrize("scenario", [{"connections": 1}, {"other_process": 1}], ids=str)
@pytest.mark.parametrize("route", ["h2d", "d2h"])
def test_a_sample_never_delays_a_copy_engines_copy(standin, start, route, scenario):
    client, _ = start(timed(), **scenario)
    if "connections" in scenario:
        start_products(client)
    for _ in range(4):
        caller = Caller(standin, client, client.stream(), [100 * KIB], route)
        for _ in range(10):
            started_us = client.word("standin_pass_us", 700)
            caller.picks(1)
            assert client.word("standin_pass_us", 0) - started_us < 200
    assert any(it["stream"] == "created" for it in standin.calls("record"))


@pytest.mark.parametrize(
    ("route", "pick"), [("d2h", "batch"), ("h2d", "batch"), ("d2d", "overlap")]
)
def test_batches_leave_the_sms_beside_another_process(standin, start, route, pick):
    client, stream = start(timed(), other_process=1)
    caller = Caller(standin, client, stream, [KIB] * 16, route)
    assert caller.picks(1) == ["kernel"]
    assert caller.settles_on() == pick
    assert set(caller.picks(40, lambda: client.word("standin_pass_us", 3000))) == {pick}


def test_a_single_transfer_keeps_to_the_copy_engine_whatever_the_ranges_say(standin, start):
    client, stream = start(timed(best=always("kernel")["best"]))
    assert Caller(standin, client, stream, [24 * KIB], "h2d").settles_on() == "overlap"
    assert Caller(standin, client, stream, [24 * KIB] * 2, "h2d").settles_on() == "kernel"


def test_a_persons_threshold_holds_beside_compute(standin, start):
    client, stream = start(timed(), load=False, env={"COPYTUNE_THRESHOLD": "never"})
    start_products(client)
    assert Caller(standin, client, stream, [MIB]).settles_on() == "batch"


class TestCaptures:
    @staticmethod
    def capture(standin, client, stream, sizes):
        caller = Caller(standin, client, stream, sizes)
        client.cuda("cuStreamBeginCapture", stream, 0)
        pick = caller.submit()
        client.make("cuStreamEndCapture", before=[stream])
        return pick

    def test_batches_of_one_count_keep_their_kind_of_node(self, standin, start):
        """Or cudaGraphExecUpdate would refuse the second graph."""
        best = {"d2d": {"latency": {"1": "kernel <= 4KiB < loop"}}}
        client, stream = start(timed(best=best))
        for sizes, pick in ([64] * 4, "kernel"), ([MIB] * 4, "kernel"), ([MIB] * 3, "loop"):
            assert self.capture(standin, client, stream, sizes) == pick
        assert not standin.calls("record")

    def test_an_early_load_starts_them_afresh(self, standin, start):
        client, stream = start(always("kernel"), load=False)
        assert self.capture(standin, client, stream, [64] * 4) == "loop"
        assert client.call("copytune_load_kernel", stream) == 0
        assert self.capture(standin, client, stream, [64] * 4) == "kernel"
