# SPDX-License-Identifier: Apache-2.0
"""copytune verify over the stand-in driver."""

import json
import re

import pytest
from copying import always
from support import KIB, needs_kernels, write_policy

pytestmark = needs_kernels


@pytest.fixture
def verify(standin):
    standin.configure(routes="[d2d, h2d]")
    return lambda *arguments, **options: standin.copytune(
        "verify", "--config", standin.config, *arguments, **options
    )


def test_a_fresh_policy_passes_and_is_left_as_it_was(standin, verify, policy_path):
    standin.probe()
    stored = policy_path.read_bytes()
    for goal in "latency", "throughput", "busy":
        assert re.search(f"goal {goal},.*The policy is good", verify("--goal", goal).stdout, re.S)
    assert policy_path.read_bytes() == stored


def test_it_times_the_choice_beside_compute(standin, verify):
    standin.probe()
    gain = json.loads(verify("--format", "json").stdout)["gpus"][0]["beside_compute_gain"]
    assert gain > 1.1
    assert re.search(rf"beside compute +{gain:.2f}x the fixed rule", verify().stdout)


def test_a_seed_repeats_a_run(standin, verify):
    standin.probe()
    first, again, other = (verify("--seed", seed, "--format", "json").stdout for seed in (1, 1, 2))
    assert json.loads(first) == json.loads(again) != json.loads(other)


HARMFUL = r"no longer good: on \d+ of \d+ shapes it takes over 1.5 times as long as the fixed rule"


@pytest.mark.parametrize(("strategy", "cause"), [("loop", HARMFUL), ("overlap", r"its picks lose")])
def test_a_wrong_policy_fails(verify, tmp_path, strategy, cause):
    write_policy(tmp_path / "wrong.yaml", always(strategy))
    assert re.search(cause, verify("--policy", tmp_path / "wrong.yaml", status=1).stdout)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"wrong": "kernel"}, "no longer good: it picks 'kernel', which copies wrongly"),
        ({"crossover": 16384 * KIB}, HARMFUL),
    ],
    ids=["wrong", "crossover"],
)
def test_a_gpu_that_has_changed_fails(standin, verify, change, cause):
    standin.probe()
    standin.play(**change)
    assert re.search(cause, verify(status=1).stdout)


def test_a_hostile_name_stays_text(verify, policy_path):
    name = 'a "GPU" \\ é'
    write_policy(policy_path, always("loop"))
    result = verify("--format", "json", status=1, env={"STANDIN_NAME": name})
    assert json.loads(result.stdout)["gpus"][0]["name"] == name


@pytest.mark.parametrize(
    ("scenario", "status", "cause"),
    [
        ({"gpus": 0}, 69, "no GPU"),
        ({"processes": 1}, 75, "in use"),
        ({"time_sliced": 1}, 75, "in use"),
        ({"crash": "copy"}, 75, "crashed"),
    ],
    ids=str,
)
def test_an_unusable_gpu_is_no_verdict(standin, verify, policy_path, scenario, status, cause):
    write_policy(policy_path, always("loop"))
    standin.play(**scenario)
    result = verify(status=status)
    assert cause in result.stderr and result.stdout == ""


def test_bad_files_and_options(verify, tmp_path):
    assert "cannot read" in verify("--policy", tmp_path / "policy.yaml", status=66).stderr
    (tmp_path / "policy.yaml").write_text("gpus: [")
    assert "not valid YAML" in verify("--policy", tmp_path / "policy.yaml", status=65).stderr
    assert "unknown goal" in verify("--goal", "speed", status=64).stderr
    assert "negative" in verify("--seed", "-1", status=64).stderr
