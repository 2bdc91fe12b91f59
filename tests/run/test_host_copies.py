# SPDX-License-Identifier: Apache-2.0
"""memcpy, pread and host-to-host CUDA copies run on threads, and keep their contracts."""

import os
import shlex
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest
from copying import on_threads
from running import PRELOAD, PROGRAM, calls_by_strategy, preloading, traced
from support import (
    BUILD,
    SANITIZED,
    SOURCE,
    STANDIN,
    WITH_HELPERS,
    Standin,
    needs_two_cpus,
    run,
    unrandomised,
    write_policy,
)

pytestmark = needs_two_cpus

HOST_COPIES = PROGRAM.with_name("host_copies")
HOST_TO_HOST = PROGRAM.with_name("host_to_host")
SWITCHES = {"COPYTUNE_MEMCPY": 0}, {"COPYTUNE_THREADS": 1}


class Outcome(NamedTuple):
    printed: str
    memcpy: Counter[str]
    pread: Counter[str]


def outcome_of(printed: str, trace: Path) -> Outcome:
    return Outcome(printed, calls_by_strategy(trace, "memcpy"), calls_by_strategy(trace, "pread"))


Play = Callable[..., Outcome]


@pytest.fixture(autouse=True)
def file(standin: Standin, policy_path: Path, tmp_path: Path) -> Path:
    write_policy(policy_path, on_threads())
    standin.play(log=True, late=1)
    return tmp_path / "file"


@pytest.fixture
def play(file: Path, tmp_path: Path) -> Play:
    def play(*scenes: str, options: tuple[str, ...] = (), **env: object) -> Outcome:
        command = *options, HOST_COPIES, file, *scenes
        return outcome_of(*traced(tmp_path, *command, env={**WITH_HELPERS, **env}))

    return play


def is_mostly_tuned(calls: Counter[str], total: int) -> bool:
    """A call that meets a held lock or a late helper is left to the C library."""
    return calls.total() == total and calls["threads"] > total // 2


def test_copies_of_odd_sizes_and_alignments(play: Play) -> None:
    assert play("sizes").memcpy["threads"] > 12  # of 24; a sanitizer may keep memmove to itself


def test_reads_of_odd_sizes_and_alignments(play: Play) -> None:
    assert is_mostly_tuned(play("reads").pread, 24)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer refuses overlap in the old memcpy")
def test_overlapping_ranges_are_left_to_the_c_library(play: Play) -> None:
    assert play("overlap").memcpy == {"libc": 24}


def test_checked_forms_still_abort(play: Play) -> None:
    assert play("overflows").memcpy == {"threads": 1}


def test_a_read_stops_at_the_end_of_the_file(play: Play) -> None:
    assert play("short_reads").pread == {"threads": 2, "libc": 3}


def test_errors_are_those_of_the_c_library(play: Play, file: Path) -> None:
    outcome = play("read_errors")
    assert outcome.printed == run(HOST_COPIES, file, "read_errors").stdout
    assert {"closed: -1 EBADF", "pipe: -1 ESPIPE", "fault part-way: 2097152 0"} < set(
        outcome.printed.splitlines()
    )
    assert outcome.pread["threads"] == 1


def test_direct_reads_are_left_to_the_c_library(play: Play, file: Path) -> None:
    plain = run(HOST_COPIES, file, "direct_reads").stdout
    if "EBADF" in plain:
        pytest.skip("the file system has no O_DIRECT")
    outcome = play("direct_reads")
    assert (outcome.printed, outcome.pread) == (plain, {"libc": 1})


def test_a_file_that_is_partly_on_disk_is_read_whole(play: Play) -> None:
    assert play("uncached_read").pread == {"threads": 1}


def test_memory_that_is_not_pinned_is_left_alone(play: Play) -> None:
    assert play("unpinned") == ("", {}, {})


def test_signal_handlers_that_interrupt_malloc_and_copies(play: Play) -> None:
    outcome = play("signals")
    assert outcome.memcpy["threads"] > 60
    assert is_mostly_tuned(outcome.pread, 120)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's frames are larger")
def test_little_of_a_signal_stack_is_used(play: Play) -> None:
    outcome = play("signal_stack")
    assert int(outcome.printed) <= 1024
    assert outcome.memcpy == outcome.pread == {"libc": 1}


@pytest.mark.parametrize(("scene", "copies"), [("small_stack", 1), ("cancel", 2)])
def test_other_threads(play: Play, scene: str, copies: int) -> None:
    outcome = play(scene)
    assert is_mostly_tuned(outcome.memcpy, copies)
    assert outcome.pread["threads"] >= 1


def test_children_copy_while_the_parent_has_helpers(play: Play) -> None:
    assert play("fork").memcpy["threads"] > 48


def test_a_fault_is_raised_once_and_on_the_calling_thread(play: Play) -> None:
    assert play("faults").memcpy["threads"] >= 3


@pytest.mark.parametrize("env", SWITCHES, ids=str)
def test_switches(play: Play, env: dict[str, int]) -> None:
    outcome = play("small_stack", **env)
    assert outcome.memcpy["threads"] == outcome.pread["threads"] == 0


def test_memory_that_the_driver_has_allocated_counts_as_pinned(play: Play) -> None:
    assert play("small_stack", COPYTUNE_PINNING=0).memcpy == {"threads": 1}


@pytest.mark.parametrize(
    ("entry", "fields"),
    [
        (on_threads(memcpy="512KiB 0, 2MiB 2"), {}),
        (on_threads(), {"configured": {"enabled": False}}),
    ],
    ids=["too short", "disabled"],
)
def test_the_policy_decides(play: Play, policy_path: Path, entry: dict, fields: dict) -> None:
    write_policy(policy_path, entry, **fields)
    outcome = play("small_stack")
    assert outcome.memcpy["threads"] == outcome.pread["threads"] == 0


def test_observing_counts_what_would_be_tuned(play: Play) -> None:
    assert play("small_stack", options=("--observe",)) == ("", {"threads": 1}, {"threads": 1})


@pytest.mark.parametrize("is_first", [True, False])
def test_calls_from_a_constructor(file: Path, is_first: bool) -> None:
    libraries = PROGRAM.with_name("libearly.so"), PRELOAD
    env = {**WITH_HELPERS, **preloading(*(libraries if is_first else reversed(libraries)))}
    result = run(HOST_COPIES, file, "small_stack", env={**env, "COPYTUNE_LOG": 1})
    assert result.stdout == "the constructor has run\n"
    assert result.stderr.count("pinning 4194304 bytes -> threads") >= 2


@pytest.mark.skipif(SANITIZED, reason="it builds with a sanitizer of its own")
@pytest.mark.parametrize(("sanitizer", "is_tuned"), [("address", True), ("thread", False)])
def test_a_program_with_a_sanitizer(
    file: Path, tmp_path: Path, sanitizer: str, is_tuned: bool
) -> None:
    compiler = shlex.split(os.environ.get("CC", "cc"))
    run(
        *compiler,
        *(f"-fsanitize={sanitizer}", "-pthread", "-o", tmp_path / "program"),
        *(f"-I{SOURCE}", "-include", BUILD / "config.h", SOURCE / "tests/run/host_copies.c"),
        *(STANDIN / "libcuda.so.1", f"-Wl,-rpath-link,{STANDIN}"),
    )
    # GCC's runtime is a library, which must come first. Clang's is in the program.
    needed = run("ldd", tmp_path / "program").stdout.split()
    first = [it for it in needed if "/libasan." in it or "/libtsan." in it]
    preloaded = f"LD_PRELOAD={':'.join([*first, os.environ['LD_PRELOAD'], str(PRELOAD)])}"
    env = {**WITH_HELPERS, "COPYTUNE_SUMMARY": tmp_path / "traces"}
    env["TSAN_OPTIONS"] = "atexit_sleep_ms=0"
    command = "env", preloaded, tmp_path / "program", file, "small_stack", "short_reads"
    assert run(*unrandomised(), *command, env=env).stderr == ""
    outcome = outcome_of("", *(tmp_path / "traces").iterdir())
    assert bool(outcome.memcpy["threads"]) == bool(outcome.pread["threads"]) == is_tuned


class TestHostToHost:
    def count(self, folder: Path, *command: object, **env: object) -> Counter[str]:
        return calls_by_strategy(traced(folder, *command, env={**WITH_HELPERS, **env})[1], "h2h")

    def test_a_copy_waits_for_its_stream(self, standin: Standin, tmp_path: Path) -> None:
        tuned = self.count(tmp_path, HOST_TO_HOST, "singles")["threads"]
        assert tuned == 9 - len(standin.calls("loop")) > 4

    def test_the_driver_gets_captured_strided_and_invalid_copies(
        self, standin: Standin, tmp_path: Path
    ) -> None:
        assert not self.count(tmp_path, HOST_TO_HOST, "capture", "rows")["threads"]
        assert len(standin.calls("loop")) == 2

    @pytest.mark.parametrize("env", SWITCHES, ids=str)
    def test_switches(self, standin: Standin, tmp_path: Path, env: dict[str, int]) -> None:
        assert not self.count(tmp_path, HOST_TO_HOST, "singles", **env)["threads"]
        assert len(standin.calls("loop")) == 9

    def test_observing_leaves_them_to_the_driver(self, standin: Standin, tmp_path: Path) -> None:
        assert self.count(tmp_path, "--observe", HOST_TO_HOST, "singles")["threads"] > 4
        assert len(standin.calls("loop")) == 9
