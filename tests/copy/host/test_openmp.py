# SPDX-License-Identifier: Apache-2.0
"""A thread that OpenMP has bound gets helpers. One that anything else has bound gets none."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import pytest
from client import Client
from copying import MAY_BLOCK, Batch, on_threads, staged, submit
from running import PROGRAM, calls_by_strategy, traced
from support import EMULATOR, MIB, SANITIZED, WITH_HELPERS, Standin, needs_two_cpus, write_policy

pytestmark = needs_two_cpus

GNU, LLVM = "libgomp.so.1", "libomp.so.5"
TWO_CPUS = set(sorted(os.sched_getaffinity(0))[:2])
FIRST, SECOND = min(TWO_CPUS), max(TWO_CPUS)
BINDING = {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads"}


class Program:
    """A client on two CPUs of an idle host."""

    def __init__(self, client: Client, stream: int) -> None:
        self.client, self.stream = client, stream
        self.move_to(TWO_CPUS)

    def move_to(self, cpus: set[int]) -> None:
        os.sched_setaffinity(self.client.process.pid, cpus)

    def cpus(self) -> set[int]:
        return os.sched_getaffinity(self.client.process.pid)

    def load(self, name: str, scope: int = os.RTLD_LOCAL) -> None:
        if (SANITIZED and name == LLVM) or not self.client.load(name, scope):
            pytest.skip(f"needs {name}")

    def run_parallel_region(self, name: str) -> None:
        self.load(name, os.RTLD_GLOBAL)
        self.client.call("GOMP_parallel", self.client.word("dlsym", 0, "getpid"), 0, 2, 0)
        self.client.first_threads = self.client.threads()

    def upload(self) -> None:
        time.sleep(0.02)  # longer than the gap between searches for a runtime
        batch = Batch(self.client, [4 * MIB], "pageable-h2d")
        assert submit(self.stream, batch, flags=MAY_BLOCK) == 0
        self.client.cuda("cuStreamSynchronize", self.stream)
        assert batch.arrived()

    def cpus_of_helpers(self) -> set[int]:
        return {cpu for it in self.client.helpers() for cpu in os.sched_getaffinity(int(it.name))}

    def has_helper_on_second_cpu(self) -> bool:
        """A stalled helper spends a moment on the caller's CPU."""
        deadline = time.monotonic() + 10
        while self.cpus_of_helpers() == {FIRST} and time.monotonic() < deadline:
            time.sleep(0.01)
        return self.cpus_of_helpers() == TWO_CPUS


Begin = Callable[..., Program]


@pytest.fixture
def begin(start: Callable[..., tuple[Client, int]], tmp_path: Path) -> Begin:
    def begin(**settings: str) -> Program:
        loadavg = tmp_path / "loadavg"
        loadavg.write_text("0.20 0.18 0.12 1/840 11206\n")
        env = {"COPYTUNE_THREADS": "", "STANDIN_LOADAVG": str(loadavg), **settings}
        return Program(*start(on_threads(staged()), late=1, load=False, env=env))

    return begin


@pytest.mark.parametrize("runtime", [GNU, LLVM])
def test_staging_uses_the_other_places(begin: Begin, runtime: str) -> None:
    program = begin(**BINDING)
    program.run_parallel_region(runtime)
    assert program.cpus() == {FIRST}
    program.upload()
    assert program.has_helper_on_second_cpu()
    assert program.cpus() == {FIRST}


def test_pinning_uses_the_other_places(begin: Begin) -> None:
    program = begin(**BINDING)
    program.load(GNU)
    program.client.make("copytune_host_alloc", 16 * MIB, 0)
    assert program.has_helper_on_second_cpu()


@pytest.mark.skipif(bool(EMULATOR), reason="the shell is the host's")
def test_memcpy_uses_the_other_places_of_a_program_that_starts_bound(
    standin: Standin, policy_path: Path, tmp_path: Path
) -> None:
    write_policy(policy_path, on_threads())
    standin.play(late=1)
    with_openmp = "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{GNU}" exec "$@"', "sh"
    command = *with_openmp, PROGRAM.with_name("host_copies"), tmp_path / "file", "sizes"
    trace = traced(tmp_path, *command, env=WITH_HELPERS | BINDING)[1]
    assert calls_by_strategy(trace, "memcpy")["threads"] > 0


def test_a_runtime_that_is_loaded_after_the_first_copy_is_found(begin: Begin) -> None:
    program = begin(**BINDING)
    program.move_to({FIRST})
    program.upload()
    assert not program.client.helpers()
    program.move_to(TWO_CPUS)
    program.load(GNU)
    program.upload()
    assert program.has_helper_on_second_cpu()


@pytest.mark.parametrize("runtime", [GNU, LLVM])
def test_a_rank_that_was_bound_before_openmp_started_stays_bound(
    begin: Begin, runtime: str
) -> None:
    program = begin(**BINDING, KMP_WARNINGS="0")
    program.move_to({FIRST})
    program.run_parallel_region(runtime)
    program.upload()
    assert not program.client.helpers()


@pytest.mark.parametrize("runtime", [GNU, LLVM])
@pytest.mark.parametrize(("settings", "cpu"), [(BINDING, SECOND), ({}, FIRST)])
def test_a_process_that_is_narrowed_later_stays_so(
    begin: Begin, runtime: str, settings: dict[str, str], cpu: int
) -> None:
    program = begin(**settings)
    program.run_parallel_region(runtime)
    program.move_to({cpu})
    program.upload()
    assert not program.client.helpers()
    assert program.cpus() == {cpu}


def test_places_outside_the_processs_cpus_are_not_used(begin: Begin) -> None:
    program = begin(GOMP_CPU_AFFINITY=f"{FIRST} {SECOND}")
    program.move_to({FIRST})
    program.load(GNU)
    program.upload()
    assert not program.client.helpers()


def test_a_runtime_that_has_not_started_is_left_so(begin: Begin) -> None:
    program = begin(**BINDING)
    program.load(LLVM, os.RTLD_GLOBAL)
    program.move_to({FIRST})
    program.upload()
    program.move_to(TWO_CPUS)
    assert program.client.call("omp_get_num_places") == 2
