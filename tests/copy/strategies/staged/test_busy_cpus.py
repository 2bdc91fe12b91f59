# SPDX-License-Identifier: Apache-2.0
"""Staging takes only idle CPUs, and leaves a copy to the driver where there are none."""

import os
import subprocess
import sys

import pytest
from copying import COPIES, MAY_BLOCK, Batch, staged, submit
from parallel import run_alone
from support import KIB, MIB

UP, DOWN = PAGEABLE = "pageable-h2d", "pageable-d2h"
CPUS = os.sched_getaffinity(0)

pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.fixture
def begin(start, tmp_path):
    """Starts a client on a host with this many runnable threads."""

    def begin(runnable):
        loadavg = tmp_path / "loadavg"
        loadavg.write_text(f"0.20 0.18 0.12 {runnable}/840 11206\n")
        env = {"COPYTUNE_THREADS": "", "STANDIN_LOADAVG": str(loadavg)}
        return start(staged(), late=1, load=False, env=env)

    return begin


def sizes_sent(standin, stream, batch):
    before = len(standin.calls(*COPIES))
    batch.clear()
    assert submit(stream, batch, flags=MAY_BLOCK) == 0
    batch.client.cuda("cuStreamSynchronize", stream)
    assert batch.arrived()
    return [it["bytes"] for it in standin.calls(*COPIES)[before:]]


@pytest.mark.parametrize("route", PAGEABLE)
def test_one_idle_cpu_gets_one_helper_and_none_means_the_driver(standin, begin, route):
    client, stream = begin(os.cpu_count() - 1)
    assert max(sizes_sent(standin, stream, Batch(client, [4 * MIB], route))) == 128 * KIB
    assert len(client.helpers()) == 1
    client, stream = begin(os.cpu_count())
    assert sizes_sent(standin, stream, Batch(client, [4 * MIB], route)) == [4 * MIB]
    assert not client.helpers()
    assert len(standin.calls("allocate")) == 1


def test_with_one_cpu_the_driver_makes_even_a_long_copy_whole(standin, begin):
    client, stream = begin(1)
    os.sched_setaffinity(client.process.pid, {min(CPUS)})
    assert sizes_sent(standin, stream, Batch(client, [64 * MIB], UP)) == [64 * MIB]


def test_a_long_copy_looks_for_idle_cpus_again(standin, begin):
    client, stream = begin(os.cpu_count())
    assert sizes_sent(standin, stream, Batch(client, [64 * MIB], UP)) == [16 * MIB, 48 * MIB]


def test_short_entries_are_still_packed_by_the_caller(standin, begin):
    client, stream = begin(os.cpu_count())
    assert len(sizes_sent(standin, stream, Batch(client, [KIB] * 500, DOWN))) > 1
    assert not client.helpers()


def test_helpers_give_way_to_work_that_the_hosts_count_hides(standin, begin):
    """As where a job's own CPUs are busy on a host with many others."""
    run_alone()  # it makes the CPUs busy, and then needs them idle
    client, stream = begin(1)
    two = sorted(CPUS)[:2]
    os.sched_setaffinity(client.process.pid, two)
    batch = Batch(client, [4 * MIB], UP)
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(6)]
    try:
        for spinner in spinners:
            os.sched_setaffinity(spinner.pid, two)
        assert any(sizes_sent(standin, stream, batch) == [4 * MIB] for _ in range(100))
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    assert any(len(sizes_sent(standin, stream, batch)) > 1 for _ in range(1000))
