# SPDX-License-Identifier: Apache-2.0
"""No command waits for ever on a driver that hangs, or dies with one that crashes."""

import re

import pytest
from support import needs_kernels, standin_entry, write_policy

SHAPE = "--route", "d2d", "--count", 1, "--bytes", 8


@pytest.mark.parametrize(("fault", "said"), [("hang", "the driver hung"), ("crash", "crashed")])
@pytest.mark.parametrize(
    ("command", "status"),
    [
        (("check",), 75),
        (("show",), 0),
        (("query", *SHAPE), 0),
        (("query", *SHAPE, "--gpu", 0), 75),
        (("verify",), 75),
    ],
    ids=str,
)
def test_while_cuda_starts(standin, policy_path, command, status, fault, said):
    write_policy(policy_path, standin_entry())
    standin.configure(gpu_time_limit="100ms" if fault == "hang" else "60s", time_budget="100ms")
    standin.play(**{fault: "init"})
    assert said in standin.copytune(*command, "--config", standin.config, status=status).stderr


@needs_kernels
def test_verify_goes_on_to_the_next_gpu(standin):
    standin.configure(gpu_time_limit="3s", time_budget="100ms", routes="d2d")
    standin.play(gpus=2, hang_0="copy")
    result = standin.copytune("verify", "--config", standin.config, status=1)
    assert re.search(r"GPU 0 \(ffff:.*\) is not verified: the driver hung", result.stderr)
    assert result.stdout.startswith("GPU 1 (ffff:")
