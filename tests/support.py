# SPDX-License-Identifier: Apache-2.0
"""Paths and helpers that the tests share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from parallel import run_alone

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("COPYTUNE_BUILD", SOURCE / "build"))
RECORDINGS = SOURCE / "tests/recordings"
COPYTUNE = BUILD / "cli/copytune"
HAVE_KERNELS = "#define CT_TOOLKIT" in (BUILD / "config.h").read_text()
SANITIZED = "-fsanitize" in os.environ.get("CFLAGS", "")
# The command that runs the programs of a build for another architecture, as in .ci/arm64.
EMULATOR = os.environ.get("EMULATOR", "").split()
STANDIN = BUILD / "tests/standin"
# Those of python/tests that need no framework.
PACKAGE_TESTS = "host_arrays", "streams", "protocols", "blocks", "lifetime"

KIB, MIB = 1 << 10, 1 << 20

needs_kernels = pytest.mark.skipif(not HAVE_KERNELS, reason="built without nvcc")
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")

# Under these, helpers come whatever the other tests are doing.
WITH_HELPERS = {"COPYTUNE_THREADS": "2", "STANDIN_SLOWDOWN": "1000"}

# Settings under which a probe over the stand-in driver is quick.
SMALL_PROBE = {"device_memory": "16MiB", "pinned_memory": "8MiB", "time_budget": "500ms"}
# Added to those, the least probe: for tests that do not look at what it finds.
BRIEF = {"routes": "d2d", "time_budget": "100ms"}


def elf_machine(path):
    """The architecture in a file's ELF header, or None."""
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        header = file.read(20)
    return header[18:] if header.startswith(b"\x7fELF") else None


def emulated(program):
    """The words that start a program: after EMULATOR, if it is for another architecture."""
    if EMULATOR and elf_machine(program) not in (None, elf_machine(sys.executable)):
        return [*EMULATOR, program]
    return [program]


def run(program, *arguments, status=0, env=None, timeout=120, **options):
    """Runs a command with `env` added, and checks its exit status unless `status` is None."""
    if program == "make" and BUILD in arguments:
        run_alone()  # to install a library, libtool moves it aside and links it again
    result = subprocess.run(
        [str(word) for word in (*emulated(program), *arguments)],
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
        **options,
    )
    assert status in (None, result.returncode), (result.returncode, result.stdout, result.stderr)
    return result


def unrandomised():
    """Words before a command. With randomised addresses, older sanitizers fail on newer kernels."""
    words = ["setarch", "-R"]
    return [] if run(*words, "true", status=None).returncode else words


def copytune(*arguments, **options):
    return run(COPYTUNE, *arguments, **options)


def standin_uuid(index):
    """The UUID of the stand-in's GPU with that physical index."""
    return f"GPU-{index + 1:08x}-aaaa-bbbb-cccc-dddddddddddd"


def standin_entry(index=0, **fields):
    """A policy's entry for one of the stand-in's GPUs."""
    identity = {"uuid": standin_uuid(index), "name": "Stand-in H100", "cuda": "13.2"}
    return {**identity, "flag_works": True, "threshold": "192KiB", **fields}


def write_policy(path, *entries, **fields):
    path.write_text(json.dumps({"format": 1, "gpus": entries, **fields}))


def read_entries(path):
    """A policy's entries, by UUID and CUDA version."""
    return {(it["uuid"], it["cuda"]): it for it in yaml.safe_load(path.read_text())["gpus"]}


def decisions(entry):
    """The part of an entry that clients act on."""
    return {key: entry[key] for key in ("threshold", "flag_works", "best", "flag")}


def threshold(*arguments):
    return int(copytune("threshold", *arguments).stdout)


def query(route, count, size, *arguments):
    shape = "--route", route, "--count", count, "--bytes", size
    return copytune("query", *shape, *arguments).stdout.strip()


class Standin:
    """The stand-in driver (standin/README.md), with its files in `folder`.

    Processes that have `env` in their environment use it. `config` is a configuration file that
    holds SMALL_PROBE.
    """

    def __init__(self, folder):
        self.scenario = folder / "scenario"
        self.log = folder / "calls.log"
        self.config = folder / "standin.yaml"
        self.env = {
            "LD_LIBRARY_PATH": str(STANDIN),
            "LD_PRELOAD": str(STANDIN / "libstandin-clock.so"),
            "STANDIN_SCENARIO": str(self.scenario),
            "COPYTUNE_THREADS": "1",  # with more, virtual time would depend on the scheduler
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        self.play()
        self.configure()

    def play(self, *, log=False, **settings):
        """Replaces the scenario, for the processes that load the driver from now on."""
        if log:
            settings["log"] = self.log
            self.log.write_text("")
        draft = self.scenario.with_suffix(".new")
        draft.write_bytes(b"".join(os.fsencode(f"{k}={v}\n") for k, v in settings.items()))
        draft.replace(self.scenario)

    def configure(self, **settings):
        """Replaces `config` with SMALL_PROBE and these settings."""
        self.config.write_text(
            "".join(f"{key}: {value}\n" for key, value in {**SMALL_PROBE, **settings}.items())
        )

    def calls(self, *names):
        """The logged calls with one of these names, or all, as {"call": name, key: value...}."""
        calls = []
        for line in self.log.read_text().splitlines():
            name, *words = line.split()
            if not names or name in names:
                pairs = (word.split("=") for word in words)
                calls.append({"call": name, **{k: int(v) if v.isdigit() else v for k, v in pairs}})
        return calls

    def run(self, *command, env=None, **options):
        return run(*command, env={**self.env, **(env or {})}, **options)

    def copytune(self, *arguments, **options):
        return self.run(COPYTUNE, *arguments, **options)

    def probe(self, *arguments, **options):
        return self.copytune("probe", "--config", self.config, *arguments, **options)

    def outcomes(self, *arguments, **options):
        """Probes, and returns what became of each GPU."""
        report = json.loads(self.probe("--format", "json", *arguments, **options).stdout)
        return [gpu["outcome"] for gpu in report["gpus"]]


def toolkit_headers() -> Path:
    """The folder that holds the toolkit's headers."""
    nvcc = Path(shutil.which("nvcc") or "/usr/bin/nvcc").resolve()
    for home in os.environ.get("CUDA_HOME", "/usr/local/cuda"), nvcc.parent.parent:
        header = Path(home, "include/cudaTypedefs.h")
        if header.exists() and "cuMemcpyBatchAsync" in header.read_text():
            return header.parent
    pytest.skip("needs the headers of CUDA 12.8 or later")
