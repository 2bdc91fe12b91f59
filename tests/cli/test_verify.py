"""copytune verify over the stand-in driver."""

import json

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
        assert "Stand-in H100" in verify("--goal", goal).stdout
    assert policy_path.read_bytes() == stored


def test_a_seed_repeats_a_run(standin, verify):
    standin.probe()
    first, again, other = (verify("--seed", seed, "--format", "json").stdout for seed in (1, 1, 2))
    assert json.loads(first) == json.loads(again) != json.loads(other)


@pytest.mark.parametrize("strategy", ["loop", "overlap"])
def test_a_wrong_policy_fails(verify, tmp_path, strategy):
    write_policy(tmp_path / "wrong.yaml", always(strategy))
    verify("--policy", tmp_path / "wrong.yaml", status=1)


@pytest.mark.parametrize("change", [{"wrong": "kernel"}, {"crossover": 16384 * KIB}], ids=str)
def test_a_gpu_that_has_changed_fails(standin, verify, change):
    standin.probe()
    standin.play(**change)
    verify(status=1)


def test_a_hostile_name_stays_text(verify, policy_path):
    name = 'a "GPU" \\ é'
    write_policy(policy_path, always("loop"))
    result = verify("--format", "json", status=1, env={"STANDIN_NAME": name})
    assert json.loads(result.stdout)["gpus"][0]["name"] == name


@pytest.mark.parametrize(
    ("scenario", "status"),
    [({"gpus": 0}, 69), ({"processes": 1}, 75), ({"time_sliced": 1}, 75)],
    ids=str,
)
def test_an_unusable_gpu_is_no_verdict(standin, verify, policy_path, scenario, status):
    write_policy(policy_path, always("loop"))
    standin.play(**scenario)
    verify(status=status)


def test_bad_files_and_options(verify, tmp_path):
    verify("--policy", tmp_path / "policy.yaml", status=66)
    (tmp_path / "policy.yaml").write_text("gpus: [")
    verify("--policy", tmp_path / "policy.yaml", status=65)
    verify("--goal", "speed", status=64)
    verify("--seed", "-1", status=64)
