# SPDX-License-Identifier: Apache-2.0
"""A fault in the program's memory is raised on the calling thread, during the call."""

import signal

import pytest
from client import LIBRARIES
from copying import COPIES, staged
from running import PRELOAD, preloading
from support import BUILD, KIB, run, write_policy


@pytest.mark.parametrize(("handler", "outcome"), [("fill", "right"), ("jump", "jumped")])
@pytest.mark.parametrize(
    ("function", "way"),
    [
        ("cuMemcpyAsync", "up"),
        ("cuMemcpyAsync", "down"),
        ("copytune_memcpy_async", "up"),
        ("copytune_memcpy_async", "down"),
        ("copytune_memcpy_async", "queued"),
    ],
)
def test_the_handler_runs_in_the_call(standin, policy_path, function, way, handler, outcome):
    write_policy(policy_path, staged())
    standin.play(log=True, late=1)
    env = preloading(*([PRELOAD] if function == "cuMemcpyAsync" else LIBRARIES))
    env["COPYTUNE_THREADS"] = ""
    result = run(
        BUILD / "tests/run/faults", function, way, handler, env=env, status=-signal.SIGKILL
    )
    assert result.stdout == f"in the call, {outcome}\n"
    if way != "queued":
        assert standin.calls(*COPIES)[0]["bytes"] == 128 * KIB  # staging had begun
