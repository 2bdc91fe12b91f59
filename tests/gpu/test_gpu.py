# SPDX-License-Identifier: Apache-2.0
"""Runs a real probe, the GPU tests and the benchmark's checks. All skip where there is no GPU."""

import os
import shutil
import sys

import pytest
from support import BUILD, COPYTUNE, SANITIZED, SOURCE, copytune, run

PROGRAMS = BUILD / "tests/gpu/bin"
FIND_GPU = "import ctypes; raise SystemExit(ctypes.CDLL('libcuda.so.1').cuInit(0) != 0)"


@pytest.fixture(scope="module")
def measured_policy(tmp_path_factory):
    if run(sys.executable, "-c", FIND_GPU, status=None).returncode:
        pytest.skip("there is no GPU")
    if SANITIZED:
        pytest.skip("the CUDA runtime's clients are not built with the sanitizers")
    if "#define CT_GPU_TESTS" not in (BUILD / "config.h").read_text():
        pytest.skip("configure found no CUDA runtime from 12.8 with CUB")
    run("make", "-C", BUILD, "gpu-tests", timeout=900)
    path = tmp_path_factory.mktemp("gpu") / "policy.yaml"
    probe = copytune("probe", "--device", 0, "--output", path, status=None)
    if probe.returncode in (os.EX_UNAVAILABLE, os.EX_TEMPFAIL):
        pytest.skip(probe.stderr)
    assert probe.returncode == 0, probe.stderr
    return path


@pytest.fixture
def client(measured_policy):
    """Runs a program of tests/gpu/bin under the measured policy, and returns its output."""
    libraries = [BUILD / "policy/.libs", BUILD / "copy/.libs", os.environ.get("LD_LIBRARY_PATH")]
    env = {
        "COPYTUNE_POLICY": measured_policy,
        "LD_LIBRARY_PATH": ":".join(str(folder) for folder in libraries if folder),
        "PATH": f"{COPYTUNE.parent}:{os.environ['PATH']}",
    }
    return lambda name, *arguments: run(PROGRAMS / name, *arguments, env=env, timeout=600).stdout


def test_a_client_gets_the_measured_threshold(client, measured_policy):
    threshold = int(copytune("threshold", "--policy", measured_policy).stdout)
    lines = client("flags-client").splitlines()
    assert lines[:2] == [f"threshold: {threshold}", "source: measured"]
    if 0 < threshold < 64 << 20:
        assert lines[2:4] == [
            f"1 x {threshold} bytes: flags 1, copied",
            f"1 x {threshold + 1} bytes: flags 0, copied",
        ]


def test_copies(client):
    assert ", 0 failed" in client("copy-tests")


def test_pinned_memory_is_like_the_drivers(client):
    assert ", 0 failed" in client("run", "pinned")


def test_copies_under_compute_sanitizer(client):
    if not shutil.which("compute-sanitizer"):
        pytest.skip("compute-sanitizer is not installed")
    assert "ERROR SUMMARY: 0 errors" in client("run", "sanitize")


def test_the_benchmark_checks_and_times_a_row(client):
    table = client("bench", SOURCE / "tests/bench/workloads.csv", "--only", "table-sliced")
    assert table.count("\ntable-sliced ") == 2


def test_a_program_cannot_tell_that_it_is_tuned(client):
    assert client("run", "unchanged") == ""


@pytest.mark.parametrize("connections", [1, 8])
def test_random_programs_come_to_no_harm(client, connections):
    assert " 0 harmed" in client("run", "random", "--connections", connections)
