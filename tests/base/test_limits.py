# SPDX-License-Identifier: Apache-2.0
"""Large files below the limits are read; those beyond, and things that are no file, are refused."""

import os
import resource
import socket

import pytest
from files import RECORDING, ask_library, fitted, samples_crossing_at, threshold
from support import MIB, SANITIZED, copytune


def within_256_mib():
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (256 * MIB, 256 * MIB))


def refusal(*arguments):
    return copytune(*arguments, status=65, preexec_fn=within_256_mib).stderr


def entries(count):
    return "gpus:\n" + "".join(f"- {{uuid: GPU-{i}, cuda: 13.2}}\n" for i in range(count))


BEYOND = {
    "nested too deeply": lambda: "[" * 65536,
    "anchors and aliases": lambda: "".join(f"k{i}: &a{i} 1\n" for i in range(40000)),
    "too many %TAG": lambda: "".join(f"%TAG !t{i}! tag:{i}\n" for i in range(20000)) + "---\n",
    "too many values": lambda: "a: [" + ("[" + "1," * 4000 + "],") * 1000,
    "too many items": lambda: "".join(f"k{i}: 1\n" for i in range(5000)),
    "too many items in 'gpus'": lambda: entries(4097),
    "too large": lambda: "threshold: 1\n" + " " * 16 * MIB,
}


@pytest.mark.parametrize("cause", BEYOND)
def test_a_policy_beyond_a_limit(cause, policy_path):
    policy_path.write_text(BEYOND[cause]())
    assert cause in refusal("threshold")
    _, size, reason = ask_library()
    assert size == 131072
    assert cause in reason


@pytest.mark.parametrize("kind", ["fifo", "folder", "device", "socket"])
def test_what_is_no_file_is_refused_without_blocking(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("fifo")
    os.mkdir("folder")
    os.symlink("/dev/zero", "device")
    with socket.socket(socket.AF_UNIX) as unconnected:
        unconnected.bind("socket")
    assert "name a regular file" in refusal("threshold", "--policy", kind)
    assert "name a regular file" in refusal("fit", kind)
    assert ask_library(COPYTUNE_POLICY=kind)[1] == 131072


def test_a_fleet_of_real_entries(tmp_path, policy_path):
    head, entry = fitted(RECORDING, tmp_path).removesuffix("complete: true\n").split("gpus:\n")
    fleet = "".join(entry.replace("000000000001", f"{i:012}") for i in range(2000))
    policy_path.write_text(f"{head}gpus:\n{fleet}complete: true\n")
    assert threshold(policy_path) == threshold(tmp_path / "fitted.yaml")


def test_a_full_policy_is_read_but_not_grown(policy_path):
    policy_path.write_text(entries(4096))
    assert threshold(policy_path) == 131072
    assert "too many items in 'gpus'" in refusal("fit", RECORDING, "--output", policy_path)
    assert policy_path.read_text() == entries(4096)


def test_a_million_rows(tmp_path):
    samples = tmp_path / "samples.csv"
    with samples.open("w") as file:
        file.write(samples_crossing_at(300000))
        file.writelines(
            f"d2d,1,{size},batch,10\nd2d,1,{size},overlap,{5 if size <= 300000 else 20}\n"
            for size in range(1, 500001)
        )
    assert "  threshold: 300000B\n" in fitted(samples, tmp_path)


def test_samples_beyond_a_limit(tmp_path):
    samples = tmp_path / "samples.csv"
    samples.write_text(samples_crossing_at(1000) + "d2d,1,64,batch,10\n" * 2000000)
    assert "too many lines" in refusal("fit", samples)
    os.truncate(samples, 128 * MIB + 1)
    assert "too large" in refusal("fit", samples)
    samples.write_text(samples_crossing_at(1000) + "x" * 20000)
    assert "line 11: the line is too long" in refusal("fit", samples)
