# SPDX-License-Identifier: Apache-2.0
"""copytune_host_alloc() and copytune_host_free(), and the pages behind them."""

import mmap
import resource
from collections.abc import Callable
from pathlib import Path

import pytest
from client import Client
from copying import Batch, on_threads, staged, submit
from running import PAGING, preloading
from support import KIB, MIB, SANITIZED, WITH_HELPERS, Standin, needs_two_cpus, standin_entry

pytestmark = needs_two_cpus

BYTES = 16 * MIB
INVALID_VALUE, OUT_OF_MEMORY, INVALID_CONTEXT = 1, 2, 201
WRITECOMBINED = 4
PR_SET_THP_DISABLE = 41
MAP_FIXED, MADV_COLLAPSE = 0x10, 25

Begin = Callable[..., Client]


@pytest.fixture
def begin(start: Callable[..., tuple[Client, int]]) -> Begin:
    def begin(entry: dict | None = None, env: dict | None = None, **scenario: object) -> Client:
        env = preloading(PAGING) | WITH_HELPERS | (env or {})
        return start(entry or on_threads(), env=env, load=False, **scenario)[0]

    return begin


@pytest.fixture
def huge_pages(start_client: Begin) -> None:
    client, size = start_client(), 2 * MIB
    start = (client.pageable(2 * size) + size - 1) // size * size
    flags = mmap.MAP_SHARED | mmap.MAP_ANON | MAP_FIXED
    client.put(client.word("mmap", start, size, mmap.PROT_WRITE, flags, -1, 0), b"x")
    if client.call("madvise", start, size, MADV_COLLAPSE):
        pytest.skip("the kernel makes no huge pages of shared memory")


def faults_of_helpers(client: Client) -> int:
    return sum(int((it / "stat").read_text().split()[9]) for it in client.helpers())


def allocate(client: Client, size: int = BYTES, flags: int = 0) -> int:
    return client.make("copytune_host_alloc", size, flags)


def pinned_by(standin: Standin) -> list[str]:
    return [it["call"] for it in standin.calls("allocate", "register")]


def disable_huge_pages(client: Client) -> None:
    assert client.call("prctl", PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0


@pytest.mark.parametrize("flags", range(4))
def test_memory_is_zeroed_aligned_and_pinned(begin: Begin, standin: Standin, flags: int) -> None:
    client = begin()
    memory = allocate(client, size := 4 * MIB + 5, flags)
    assert [(it["bytes"], it["flags"]) for it in standin.calls("register")] == [(size, flags)]
    assert memory % (2 * MIB) == 0
    assert client.get(memory, size) == bytes(size)
    assert client.call("copytune_host_free", memory + 1) == INVALID_VALUE
    client.cuda("copytune_host_free", memory)
    assert len(standin.calls("unregister")) == 1
    assert memory not in client.mappings()
    assert client.call("copytune_host_free", memory) == INVALID_VALUE


def test_refusals_are_the_drivers(begin: Begin) -> None:
    client = begin()
    place = client.pageable(8)
    for arguments in (place, BYTES, 8), (place, 0, 0), (place, 1 << 60, 0), (0, BYTES, 0):
        expected = client.call("cuMemHostAlloc", *arguments)
        assert client.call("copytune_host_alloc", *arguments) == expected
    assert client.call("copytune_host_free", 0) == 0
    assert client.mappings() == {}


@pytest.mark.parametrize(
    ("arguments", "setting"),
    [
        ((2 * MIB - 1,), {}),
        ((BYTES, WRITECOMBINED), {}),
        ((), {"entry": standin_entry()}),
        ((), {"entry": on_threads(pin="2MiB 2, 8MiB 0")}),
        ((), {"env": {"COPYTUNE_PINNING": "0"}}),
        ((), {"configured": {"enabled": False}}),
        ((), {"can_register": 0}),
        ((), {"registered": "aliased"}),
        ((), {"host_page_tables": 1}),
        ((), {"host_dma_buf": 1}),
        ((), {"register_error": OUT_OF_MEMORY}),
    ],
    ids=[
        *("small", "write-combined", "not measured", "slower", "switched off", "disabled"),
        *("cannot register", "aliased", "host page tables", "dma-buf", "registering fails"),
    ],
)
def test_the_driver_allocates(
    begin: Begin, standin: Standin, arguments: tuple[int, ...], setting: dict
) -> None:
    client = begin(**setting)
    memory = allocate(client, *arguments)
    assert pinned_by(standin) == ["allocate"]
    assert len(client.mappings()) == 1
    client.cuda("copytune_host_free", memory)
    assert len(standin.calls("free_host")) == 1


def test_with_no_current_context_an_active_primary_one_is_used(
    begin: Begin, standin: Standin
) -> None:
    client = begin()
    client.make("cuCtxPopCurrent")
    client.cuda("copytune_host_free", allocate(client))
    assert pinned_by(standin) == ["register"]
    assert client.make("cuCtxGetCurrent") == 0
    client.cuda("cuDevicePrimaryCtxRelease", 0)
    assert client.call("copytune_host_alloc", client.pageable(8), BYTES, 0) == INVALID_CONTEXT


def test_the_memory_of_a_context_that_has_ended_is_released(begin: Begin) -> None:
    client = begin()
    freed, forgotten = allocate(client, 4 * MIB), allocate(client, 6 * MIB)
    client.cuda("cuDevicePrimaryCtxReset", 0)
    assert client.call("copytune_host_free", freed) == INVALID_VALUE
    assert set(client.mappings()) == {forgotten}
    client.enter(0)
    allocate(client)
    assert [it["Size"] for it in client.mappings().values()] == [BYTES]


class TestStaging:
    def stage(self, client: Client, size: int, is_queued: bool = False) -> None:
        stream = client.stream()
        for route in "pageable-h2d", "pageable-d2h":
            batch = Batch(client, [size + 1, 5], route)
            if is_queued:
                client.cuda("standin_compute", stream, 1, 100_000, 1000)
            assert submit(stream, batch) == 0
            client.cuda("cuStreamSynchronize", stream)
            assert batch.arrived()

    @pytest.mark.parametrize("is_queued", [False, True])
    def test_slots_are_parts_of_registered_blocks(
        self, begin: Begin, standin: Standin, is_queued: bool
    ) -> None:
        self.stage(begin(on_threads(staged()), late=1), 5 * MIB, is_queued)
        blocks = [it["bytes"] for it in standin.calls("register")]
        assert blocks
        assert all(2 * MIB <= it <= 32 * MIB for it in blocks)
        assert len(standin.calls("batch")) > 2 * len(blocks)

    @pytest.mark.parametrize(
        "setting", [{"env": {"COPYTUNE_PINNING": "0"}}, {"register_error": 2}], ids=str
    )
    def test_or_are_the_drivers(self, begin: Begin, standin: Standin, setting: dict) -> None:
        self.stage(begin(on_threads(staged()), late=1, **setting), MIB)
        assert not standin.calls("register")
        assert any(it["kind"] == "pinned" for it in standin.calls("allocate"))

    def test_each_new_context_gets_blocks_and_releases_the_old(
        self, begin: Begin, standin: Standin, huge_pages: None
    ) -> None:
        client = begin(on_threads(staged()), late=1)
        for _ in range(3):
            standin.log.write_text("")
            self.stage(client, MIB)
            assert len(client.mappings()) == len(standin.calls("register")) > 0
            client.cuda("cuDevicePrimaryCtxReset", 0)
            client.enter(0)


class TestPages:
    def test_helpers_make_huge_pages_and_no_more_than_was_asked(
        self, begin: Begin, standin: Standin, huge_pages: None
    ) -> None:
        client = begin(await_helper="collapse")
        memory = allocate(client, BYTES + 5)
        assert len(standin.calls("collapse")) == 8
        assert any(it["helper"] for it in standin.calls("collapse"))
        assert standin.calls("register")[0]["resident"] >= BYTES
        client.put(memory + BYTES + 4, b"x")
        mapping = client.mappings()[memory]
        assert mapping["Rss"] <= mapping["Size"] == BYTES + 4 * KIB

    def test_one_thread_makes_huge_pages_too(
        self, begin: Begin, standin: Standin, huge_pages: None
    ) -> None:
        client = begin(env={"COPYTUNE_THREADS": "1"})
        allocate(client)
        assert standin.calls("register")[0]["resident"] == BYTES
        assert not client.helpers()

    @pytest.mark.parametrize("trouble", ["absent", "slow"])
    def test_huge_pages_are_given_up_for_a_while(
        self, begin: Begin, standin: Standin, trouble: str
    ) -> None:
        client = begin(collapse_us=20_000 if trouble == "slow" else 0)
        if trouble == "absent":
            disable_huge_pages(client)
        for _ in range(3):
            allocate(client)
        tried = len(standin.calls("collapse"))
        assert 1 <= tried <= 2  # one for each thread
        client.call("standin_skip_us", 61_000_000)
        allocate(client)
        assert len(standin.calls("collapse")) > tried

    def test_with_no_huge_pages_helpers_make_small_ones(
        self, begin: Begin, standin: Standin
    ) -> None:
        client = begin()
        disable_huge_pages(client)
        for _ in range(20):  # the caller may do all the work before a helper wakes
            memory = allocate(client, BYTES + 5)
            if faults_of_helpers(client) >= 512:
                break
        assert faults_of_helpers(client) >= 512
        assert client.mappings()[memory]["Rss"] == BYTES + 4 * KIB

    def test_with_no_huge_pages_and_one_thread_the_driver_allocates(
        self, begin: Begin, standin: Standin
    ) -> None:
        client = begin(env={"COPYTUNE_THREADS": "1"})
        disable_huge_pages(client)
        allocate(client)
        allocate(client)
        assert pinned_by(standin) == ["register", "allocate"]

    @pytest.mark.skipif(SANITIZED, reason="the sanitizer needs more address space as it goes")
    def test_a_limit_on_address_space(self, begin: Begin, standin: Standin) -> None:
        client = begin()
        place, pid = client.pageable(8), client.process.pid
        allocate(client)
        used = int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * mmap.PAGESIZE
        resource.prlimit(pid, resource.RLIMIT_AS, (used + 96 * MIB,) * 2)
        assert client.call("copytune_host_alloc", place, 256 * MIB, 0) == OUT_OF_MEMORY
        # Nothing is left of any mapping, or the room would run out.
        for _ in range(50):
            client.cuda("copytune_host_free", allocate(client, 4 * MIB))
        assert standin.calls("free_host") == []
