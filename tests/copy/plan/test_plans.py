# SPDX-License-Identifier: Apache-2.0
"""Plans as a user sees them, in the real libraries over the stand-in driver."""

import re

import pytest
from copying import CANARIES, COPIES, Batch, staged, submit, timed
from running import UPLOAD, UPLOAD_BYTES, tuned
from support import KIB, MIB, copytune, needs_kernels, write_policy

pytestmark = needs_kernels

LOG = {"COPYTUNE_LOG": "1"}


def plans(printed):
    """Each as (count, bytes, route, strategy, reason)."""
    return re.findall(r"(\d+) cop(?:y|ies), (\d+) bytes, (.+?) -> (.+?): (.+)", printed)


def timed_and_staged():
    return timed(**{key: staged()[key] for key in ("preferred", "staging")})


@pytest.mark.parametrize(
    ("route", "count", "size", "strategy", "reason"),
    [
        ("d2d", 16, KIB, "kernel", "the entry's 'best' ranges"),
        ("d2d", 1, MIB, "batch", "the measured threshold"),
        ("h2d", 2, KIB, "overlap", "the fixed rule"),
        ("pageable-h2d", 4, 64 * KIB, "staged", "the entry's 'preferred' ranges"),
    ],
)
def test_the_log_and_explain_give_the_same_reason(start, route, count, size, strategy, reason):
    entry = timed_and_staged()
    client, stream = start(entry, env=LOG)
    assert submit(stream, Batch(client, [size] * count, route), route=route) == 0
    assert plans(client.close()) == [(str(count), str(count * size), route, strategy, reason)]
    shape = f"--route={route}", f"--count={count}", f"--bytes={size}"
    explained = copytune("query", "--explain", *shape).stdout
    assert explained.startswith(f"{strategy}\n")
    assert re.search(rf"^ +\w+ +{reason}$", explained, re.MULTILINE)


def test_the_log_says_why_a_programs_call_was_tuned_or_not(standin, policy_path):
    def plan(**env):
        (found,) = plans(tuned("--quiet", *UPLOAD, env={**LOG, **env}).stderr)
        assert found[:2] == ("1", str(UPLOAD_BYTES))
        return found[3:]

    write_policy(policy_path, staged(), configured={"enabled": False})
    assert plan() == ("the driver", "no policy applies")
    write_policy(policy_path, staged())
    assert plan() == ("staged", "the entry's 'preferred' ranges")
    assert plan(COPYTUNE_OBSERVE="1") == ("the driver", "copytune only observes")


def test_the_chunks_of_staged_batches_follow_a_load_that_comes_and_goes(standin, start):
    client, stream = start(timed_and_staged())
    batch = Batch(client, [KIB] * 16, "pageable-h2d")

    def settled_strategy():
        for _ in range(40):
            assert submit(stream, batch) == 0
            client.cuda("cuStreamSynchronize", stream)
            client.word("standin_pass_us", 300)
        assert batch.arrived()
        return [it["call"] for it in standin.calls(*COPIES) if it["stream"] != CANARIES][-1]

    assert settled_strategy() == "kernel"
    other = client.stream()
    client.cuda("standin_compute", other, 400, 1500, 400)
    assert settled_strategy() == "batch"
    client.cuda("cuStreamSynchronize", other)
    assert settled_strategy() == "kernel"
