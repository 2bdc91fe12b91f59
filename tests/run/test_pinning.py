# SPDX-License-Identifier: Apache-2.0
"""A program cannot tell that its pinned memory is copytune's, except by the time it takes."""

import mmap
import os
import platform
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import pytest
from client import Client
from copying import on_threads
from running import INTERPOSER, PAGING, PRELOAD, PROGRAM, calls_by_strategy, preloading, traced
from support import MIB, WITH_HELPERS, Standin, needs_two_cpus, run, write_policy

pytestmark = needs_two_cpus

PINNING = PROGRAM.with_name("pinning")
SCENES = "attributes", "refusals", "registering", "waits", "captures", "contexts", "fork"
READ_WRITE = mmap.PROT_READ | mmap.PROT_WRITE
IOMEMORY, READ_ONLY = 4, 8
MPOL_PREFERRED, MPOL_BIND, MPOL_INTERLEAVE = 1, 2, 3
SYS_SET_MEMPOLICY = {"x86_64": 238, "aarch64": 237}[platform.machine()]

# What the real driver answers, so that the comparison is not of two wrong results.
DRIVERS_RESULTS = """\
flag 8: 1
no bytes: 0
1 EiB: 2
no context: 201
register: 1
unregister: 1
free inside: 1
free twice: 1
register twice: 712
free registered: 1
unregister twice: 713
the stream after allocating: 600
the stream after freeing: 0
mode 0, allocate elsewhere gives 900, the capture 901, a later free: 0
mode 1, free here gives 900, the capture 901, a later free: 0
mode 1, free elsewhere gives 0, the capture 0, a later free: 1
mode 2, allocate here gives 0, the capture 0, a later free: 0
after destroying its context, mapped: 0, free: 1
after destroying a green context, mapped: 1, free: 0
after a reset, mapped: 0, free: 1
the child wrote: 7
"""

Compare = Callable[..., Counter[str]]


@pytest.fixture(autouse=True)
def policy(standin: Standin, policy_path: Path) -> None:
    write_policy(policy_path, on_threads())


@pytest.fixture
def compare(standin: Standin, tmp_path: Path) -> Compare:
    """Runs the program with and without, and returns how the allocations were counted."""

    def compare(*arguments: str, options: tuple[str, ...] = (), **env: object) -> Counter[str]:
        plain = run(PINNING, *arguments).stdout
        standin.play(log=True)
        printed, trace = traced(tmp_path, *options, PINNING, *arguments, env=WITH_HELPERS | env)
        assert printed == plain
        return calls_by_strategy(trace, "host-alloc")

    return compare


def by_the_driver(standin: Standin) -> list[int]:
    return [it["bytes"] for it in standin.calls("allocate") if it["kind"] == "pinned"]


def test_the_stand_in_answers_as_the_driver_does() -> None:
    printed = run(PINNING, "linked", *SCENES).stdout
    assert set(DRIVERS_RESULTS.splitlines()) - set(printed.splitlines()) == set()


@pytest.mark.parametrize("way", ["linked", "dlsym", "address", "old_address"])
def test_every_result_is_the_drivers(compare: Compare, standin: Standin, way: str) -> None:
    assert compare(way, *SCENES)["threads"] == 22
    assert by_the_driver(standin) == [MIB]


def test_many_threads_allocate_and_free(compare: Compare, standin: Standin) -> None:
    counted = compare("linked", "threads")
    assert counted.total() == 48
    assert len(standin.calls("register")) == len(standin.calls("unregister"))
    assert len(standin.calls("register")) == counted["threads"] > 0


@pytest.mark.parametrize(
    ("entry", "fields", "env"),
    [
        (on_threads(), {}, {"COPYTUNE_PINNING": 0}),
        (on_threads(), {"configured": {"enabled": False}}, {}),
        (on_threads(pin="8MiB 2"), {}, {}),
    ],
    ids=["switched off", "disabled", "too small"],
)
def test_the_driver_allocates(
    compare: Compare, standin: Standin, policy_path: Path, entry: dict, fields: dict, env: dict
) -> None:
    write_policy(policy_path, entry, **fields)
    assert compare("linked", "waits", **env)["threads"] == 0
    assert by_the_driver(standin) == [4 * MIB]


def test_observing_counts_what_would_be_tuned(compare: Compare, standin: Standin) -> None:
    assert compare("linked", "waits", options=("--observe",)) == {"threads": 1}
    assert by_the_driver(standin) == [4 * MIB]


def test_the_log_names_each_choice() -> None:
    env = {**preloading(PRELOAD), **WITH_HELPERS, "COPYTUNE_LOG": 1}
    logged = run(PINNING, "linked", "attributes", env=env).stderr
    assert "copytune: pinning 1048576 bytes -> the driver\n" in logged
    assert "copytune: pinning 4194309 bytes -> threads\n" in logged


@pytest.mark.parametrize("is_first", [True, False])
def test_the_driver_allocates_if_another_library_frees(standin: Standin, is_first: bool) -> None:
    libraries = (INTERPOSER, PRELOAD) if is_first else (PRELOAD, INTERPOSER)
    alone = run(PINNING, "linked", "waits", env=preloading(INTERPOSER))
    standin.play(log=True)
    both = run(PINNING, "linked", "waits", env=preloading(*libraries) | WITH_HELPERS)
    assert alone.stderr == "interposed cuMemFreeHost\n"
    assert (both.stdout, both.stderr) == (alone.stdout, alone.stderr)
    assert by_the_driver(standin) == [4 * MIB]


class TestRegistering:
    BYTES = 8 * MIB

    @pytest.fixture
    def env(self) -> dict[str, str]:
        return {}

    @pytest.fixture
    def client(self, standin: Standin, start_client: Callable[..., Client], env: dict) -> Client:
        standin.play(log=True, await_helper="populate")
        client = start_client(**preloading(PAGING, PRELOAD), **WITH_HELPERS | env)
        client.start_cuda()
        client.enter(0)
        return client

    def map(self, client: Client, sharing: int, file: int = -1) -> int:
        if file >= 0:
            assert client.call("ftruncate", file, self.BYTES) == 0
        flags = sharing | (mmap.MAP_ANON if file < 0 else 0)
        return client.word("mmap", 0, self.BYTES, READ_WRITE, flags, file, 0)

    @pytest.mark.parametrize("kind", ["private", "shared", "memfd"])
    def test_helpers_make_missing_pages(self, client: Client, standin: Standin, kind: str) -> None:
        file = client.call("memfd_create", "test", 0) if kind == "memfd" else -1
        memory = self.map(client, mmap.MAP_PRIVATE if kind == "private" else mmap.MAP_SHARED, file)
        client.put(memory + 100, b"kept")
        client.cuda("cuMemHostRegister_v2", memory + 100, self.BYTES - 200, 0)
        assert standin.calls("register")[0]["resident"] == self.BYTES
        assert any(it["helper"] for it in standin.calls("populate"))
        assert client.get(memory + 99, 6) == b"\0kept\0"

    @pytest.mark.parametrize("mode", [MPOL_PREFERRED, MPOL_BIND, MPOL_INTERLEAVE])
    def test_helpers_follow_the_callers_memory_policy(
        self, client: Client, standin: Standin, mode: int
    ) -> None:
        def register() -> set[tuple[int, int]]:
            client.cuda("cuMemHostRegister_v2", self.map(client, mmap.MAP_PRIVATE), self.BYTES, 0)
            return {(it["helper"], it["policy"]) for it in standin.calls("populate")}

        register()  # the helper starts before there is a policy to inherit
        if client.call("syscall", SYS_SET_MEMPOLICY, mode, client.array([1]), 2):
            pytest.skip("a memory policy cannot be set")
        standin.log.write_text("")
        assert any((1, mode) in register() for _ in range(20))
        assert register() <= {(0, mode), (1, mode)}

    @pytest.mark.parametrize(
        ("flags", "env"),
        [
            (READ_ONLY, {}),
            (IOMEMORY, {}),
            (0, {"COPYTUNE_PINNING": "0"}),
            (0, {"COPYTUNE_THREADS": "1"}),
        ],
        ids=["read-only", "I/O memory", "switched off", "one thread"],
    )
    def test_no_page_is_made(self, client: Client, standin: Standin, flags: int) -> None:
        client.cuda("cuMemHostRegister_v2", self.map(client, mmap.MAP_PRIVATE), self.BYTES, flags)
        assert standin.calls("register")[0]["resident"] == 0

    def test_a_file_is_not_written(self, client: Client, standin: Standin, tmp_path: Path) -> None:
        if tmp_path.is_relative_to("/dev/shm"):
            pytest.skip("the test's files are shared memory")
        file = client.call("open", tmp_path / "file", os.O_RDWR | os.O_CREAT, 0o600)
        client.cuda("cuMemHostRegister_v2", self.map(client, mmap.MAP_SHARED, file), self.BYTES, 0)
        assert standin.calls("register")[0]["resident"] == 0
        assert (tmp_path / "file").stat().st_blocks == 0
