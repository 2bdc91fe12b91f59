# SPDX-License-Identifier: Apache-2.0
"""Copies that follow each other closely are planned for throughput, and others for latency."""

import pytest
from copying import Batch, staged
from running import PRELOAD, preloading
from support import KIB, write_policy


@pytest.mark.parametrize("route", ["pageable-h2d", "pageable-d2h"])
@pytest.mark.parametrize(("size", "can_be_in_run"), [(512 * KIB, True), (500 * KIB, False)])
def test_only_a_run_is_staged(standin, start_client, policy_path, route, size, can_be_in_run):
    write_policy(
        policy_path,
        {
            **staged("1KiB 1 x 256KiB"),
            "preferred": {route: {"latency": {"1": "best"}, "throughput": {"1": "staged"}}},
        },
    )
    client = start_client(**preloading(PRELOAD), COPYTUNE_LOG="1")
    client.start_cuda()
    client.enter(0)
    stream, copy = client.stream(), Batch(client, [size], route)
    for gap_us in 0, 0, 0, 1000, 0:
        copy.clear()
        client.word("standin_pass_us", gap_us)
        client.cuda("cuMemcpyAsync", *copy.dsts, *copy.srcs, size, stream)
        client.cuda("cuStreamSynchronize", stream)
        assert copy.arrived()
    were_staged = ["-> staged" in line for line in client.close().splitlines() if " -> " in line]
    assert were_staged == [False, can_be_in_run, can_be_in_run, False, can_be_in_run]
