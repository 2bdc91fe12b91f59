# SPDX-License-Identifier: Apache-2.0
"""The previous policy, copytune rollback, and the hold that follows."""

import resource

import pytest
from hosts import refit
from support import BRIEF, KIB, copytune, needs_kernels, threshold


def files(policy_path):
    return {path.name: path.read_bytes() for path in policy_path.parent.iterdir() if path.is_file()}


def test_the_previous_policy_comes_back_byte_for_byte_and_only_once(policy_path):
    refit(policy_path)
    assert "no previous policy" in copytune("rollback", status=66).stderr
    good = policy_path.read_bytes()
    refit(policy_path, slower={"h2d": 4})
    bad = policy_path.read_bytes()
    assert "the peak of h2d" in copytune("rollback").stdout
    copytune("rollback", status=66)
    assert files(policy_path) == {"policy.yaml": good, "policy.yaml.rejected": bad}


def test_what_changes_no_measurement_does_not_displace_it(policy_path, tmp_path):
    refit(policy_path)
    good = policy_path.read_bytes()
    refit(policy_path, slower={"h2d": 4})
    refit(policy_path, slower={"h2d": 4})
    copytune("accept")
    copytune("rollback", "--policy", policy_path, env={"COPYTUNE_POLICY": tmp_path / "other"})
    assert policy_path.read_bytes() == good


def test_the_configuration_stays_as_it_is(standin, policy_path):
    refit(policy_path)
    refit(policy_path, slower={"h2d": 4})
    standin.play(gpus=0)
    standin.configure(enabled="false")
    standin.probe("--if-stale", status=69)
    copytune("rollback")
    assert threshold() == 128 * KIB and "unwell" not in copytune("show").stdout
    assert "best_gb_s" in policy_path.read_text()


@pytest.mark.parametrize("damage", ["cut", "missing"])
def test_it_mends_a_policy_that_is(policy_path, damage):
    refit(policy_path)
    good = policy_path.read_bytes()
    refit(policy_path, 2)
    policy_path.write_bytes(good[:900]) if damage == "cut" else policy_path.unlink()
    copytune("rollback")
    assert policy_path.read_bytes() == good


def test_a_failure_changes_nothing(policy_path):
    def with_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    refit(policy_path)
    refit(policy_path, 2)
    before = files(policy_path)
    copytune("rollback", status=73, preexec_fn=with_little_room)
    assert files(policy_path) == before

    policy_path.with_name("policy.yaml.previous").write_bytes(before["policy.yaml.previous"][:900])
    before = files(policy_path)
    assert "policy.yaml.previous: line" in copytune("rollback", status=65).stderr
    assert files(policy_path) == before


def test_no_input_is_taken_for_the_previous_policy(tmp_path):
    (tmp_path / "a.previous").write_text("precious")
    copytune("fit", tmp_path / "a.previous", "--output", tmp_path / "a", status=64)
    copytune("probe", "--samples", tmp_path / "a.previous", "--output", tmp_path / "a", status=64)
    assert (tmp_path / "a.previous").read_text() == "precious"


@needs_kernels
class TestHold:
    @pytest.fixture(autouse=True)
    def rolled_back(self, standin):
        """The driver was upgraded, and what was measured under it was rejected."""
        standin.configure(**BRIEF)
        standin.probe()
        standin.play(driver="590.1", crossover=500000)
        standin.probe("--if-stale")
        copytune("rollback")

    def test_a_stale_policy_is_not_measured_over(self, standin, policy_path):
        before = files(policy_path)
        assert standin.outcomes("--if-stale") == ["held"]
        assert files(policy_path) == before
        assert "held since a rollback" in copytune("check", "--config", standin.config).stdout
        assert "copytune_held 1" in copytune("show", "--format=prometheus").stdout

    def test_a_setting_still_reaches_clients(self, standin):
        standin.configure(**BRIEF, threshold="1MiB")
        assert standin.outcomes("--if-stale") == ["held"]
        assert threshold() == 1024 * KIB

    def test_a_plain_probe_ends_it_and_a_dry_run_does_not(self, standin):
        standin.probe("--dry-run")
        assert standin.outcomes("--if-stale") == ["held"]
        standin.probe()
        assert standin.outcomes("--if-stale") == ["current"]

    @pytest.mark.parametrize("change", [{"driver": "595.1"}, {"cuda": 13010}, {"name": "Other"}])
    def test_other_hardware_or_another_driver_ends_it(self, standin, change):
        standin.play(**change)
        assert standin.outcomes("--if-stale") == ["measured"]
        assert standin.outcomes("--if-stale") == ["current"]

    def test_a_further_gpu_is_measured_and_the_first_stays_held(self, standin):
        standin.play(driver="590.1", gpus=2)
        assert standin.outcomes("--if-stale") == ["held", "measured"]
        assert standin.outcomes("--if-stale")[0] == "held"

    def test_removing_the_policy_ends_it(self, standin, policy_path):
        policy_path.unlink()
        assert standin.outcomes("--if-stale") == ["measured"]
