# SPDX-License-Identifier: Apache-2.0
"""The slots, pinned allocations and the helper threads under ThreadSanitizer."""

import os
import shlex

import pytest
from copying import on_threads, staged
from support import BUILD, SANITIZED, SOURCE, STANDIN, run, unrandomised, write_policy

pytestmark = pytest.mark.skipif(SANITIZED, reason="it builds with a sanitizer of its own")


def test_many_callers_share_slots_and_helpers(standin, policy_path, tmp_path):
    sources = [path for it in ("base", "policy", "copy") for path in (SOURCE / it).rglob("*.c")]
    run(
        *shlex.split(os.environ.get("CC", "cc")),
        *("-O1", "-g", "-fsanitize=thread", "-pthread", "-o", tmp_path / "stress"),
        *(f"-I{SOURCE}", f"-I{SOURCE}/policy", "-include", BUILD / "config.h"),
        '-DCT_SYSCONFDIR="/none"',
        SOURCE / "tests/copy/strategies/staged/stress.c",
        *(path for path in sources if not path.match("cpus.c") and not path.match("*.image.c")),
        BUILD / "copy/strategies/kernel/copy_kernel.image.c",
        *(STANDIN / "libcuda.so.1", f"-Wl,-rpath-link,{STANDIN}", "-ldl"),
        *run("pkg-config", "--libs", "yaml-0.1").stdout.split(),
    )
    write_policy(policy_path, on_threads(staged(), pin="2MiB 4"))
    standin.play(log=True, late=1)
    assert standin.run(*unrandomised(), tmp_path / "stress").stderr == ""
    assert standin.calls("host_function")
    assert standin.calls("unregister")
