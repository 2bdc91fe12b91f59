# SPDX-License-Identifier: Apache-2.0
"""Staging's buffers prefer the GPU's NUMA node, in a program that sees a prepared /sys."""

import os
from pathlib import Path

import pytest
from copying import staged
from running import UPLOAD, tuned
from support import EMULATOR, Standin, run, write_policy

WITH_SYSFS = "unshare", "-rm", "sh", "-c", 'mount --bind "$0" /sys && exec "$@"'


@pytest.mark.parametrize(
    ("nodes", "has_cpus_there", "is_preferred"),
    [(2, True, True), (1, True, False), (2, False, False)],
)
def test_buffers_prefer_the_gpus_node(
    standin: Standin,
    policy_path: Path,
    tmp_path: Path,
    nodes: int,
    has_cpus_there: bool,
    is_preferred: bool,
) -> None:
    sysfs = tmp_path / "sys"
    device = sysfs / "bus/pci/devices/ffff:41:00.0"
    device.mkdir(parents=True)
    (device / "numa_node").write_text("0\n")
    last = max(os.sched_getaffinity(0))
    (device / "local_cpulist").write_text(f"{last if has_cpus_there else last + 1}\n")
    for node in range(nodes):
        (sysfs / f"devices/system/node/node{node}").mkdir(parents=True)
    if EMULATOR or run(*WITH_SYSFS, sysfs, "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    if not Path("/sys/devices/system/node/node0").exists():
        pytest.skip("needs a kernel with NUMA")
    write_policy(policy_path, staged())
    log = tuned("--quiet", *WITH_SYSFS, sysfs, *UPLOAD, env={"COPYTUNE_LOG": 1}).stderr
    assert "-> staged" in log
    assert ("prefer the GPU's NUMA node, 0" in log) == is_preferred
