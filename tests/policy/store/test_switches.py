# SPDX-License-Identifier: Apache-2.0
"""`enabled:` and `strategies:` in the configuration, and the switches in the environment."""

import json
import shutil

import pytest
import yaml
from files import ask_library
from support import KIB, RECORDINGS, SOURCE, copytune, query, threshold

ALL = {"loop", "batch", "overlap", "kernel", "staged"}
RELEASE = SOURCE / "tests/formats/1.1.0"


@pytest.fixture
def apply(standin, policy_path):
    """Does what a reload does, on a measured host with no GPU."""
    copytune("fit", RECORDINGS / "h100-staged-cuda-13.2.csv", "--output", policy_path)
    standin.play(gpus=0)

    def configure(**settings):
        standin.configure(**settings)
        standin.probe("--if-stale", status=69)

    return configure


def named(value):
    if isinstance(value, dict):
        return {value["strategy"]} if "strategy" in value else named(list(value.values()))
    return set().union(*map(named, value)) if isinstance(value, list) else set()


def picked(*arguments, **options):
    """Every strategy that `show` has for any batch."""
    return named(json.loads(copytune("show", "--format=json", *arguments, **options).stdout))


@pytest.mark.parametrize("barred", sorted(ALL))
def test_a_barred_strategy_is_never_picked(apply, policy_path, barred):
    assert picked() == ALL
    apply(strategies=", ".join(ALL - {barred}))
    assert picked() == ALL - {barred}
    carried = yaml.safe_load(policy_path.read_text())["configured"]["strategies"]
    assert set(carried) == ALL - {barred}
    copytune("check", "--files-only")


def test_one_flag_alone_beats_a_set_threshold(apply):
    apply(strategies="[batch, kernel]", threshold="1MiB")
    assert threshold() == 0 and query("d2d", 1, 8, "--flags-only") == "batch"
    explained = query("d2d", 1, 8, "--explain")
    assert "rule       the host's configuration allows only this flag\n" in explained


def test_disabled_is_the_fixed_rule_whatever_was_set(apply, policy_path):
    policy_path.write_text("threshold: 4MiB\n" + policy_path.read_text())
    apply(enabled="false", threshold="1MiB", goal="busy")
    assert yaml.safe_load(policy_path.read_text())["configured"]["enabled"] is False
    assert ask_library()[1:] == (128 * KIB, "the host's configuration says 'enabled: false'")
    assert picked() == {"batch", "overlap"} and query("d2d", 64, 4096) == "overlap"
    assert "copytune_peak_bytes_per_second{" in copytune("show", "--format=prometheus").stdout
    apply()
    assert threshold() == 4096 * KIB


def test_nothing_is_lost(apply, policy_path):
    before = policy_path.read_bytes()
    for settings in {"strategies": "batch"}, {"enabled": "no"}, {"strategies": "all"}:
        apply(**settings)
    assert policy_path.read_bytes() == before


def test_what_is_measured_meanwhile_is_kept_and_not_used(apply, policy_path):
    apply(enabled="false")
    copytune("fit", RECORDINGS / "h100-cuda-13.2.csv", "--output", policy_path)
    policy = yaml.safe_load(policy_path.read_text())
    assert len(policy["gpus"]) == 2
    assert threshold() == 128 * KIB and query("d2d", 64, 4096) == "overlap"


@pytest.mark.parametrize(
    ("name", "threshold_bytes", "reason", "typed"),
    [
        ("disabled", 128 * KIB, "the host's configuration says 'enabled: false'", "4MiB"),
        ("barred", 128 * KIB, "", None),
        ("one-flag", 0, "", "4MiB"),
    ],
)
def test_what_1_1_0_withheld_is_obeyed_and_comes_back_whole(
    apply, policy_path, name, threshold_bytes, reason, typed
):
    shutil.copy(RELEASE / f"policy-{name}.yaml", policy_path)
    assert ask_library()[1:] == (threshold_bytes, reason)
    copytune("check", "--files-only", "--policy", policy_path)
    apply()
    policy = yaml.safe_load(policy_path.read_text())
    assert policy["gpus"] == yaml.safe_load((RELEASE / "policy.yaml").read_text())["gpus"]
    assert policy.get("threshold") == typed
    assert not {"withheld", "configured"} & set(policy)


def test_a_typed_threshold_can_come_and_go_meanwhile(apply, policy_path):
    apply(strategies="batch overlap")
    policy_path.write_text("threshold: 4MiB\n" + policy_path.read_text())
    apply(strategies="batch overlap loop")
    assert threshold() == 4096 * KIB
    policy_path.write_text(policy_path.read_text().replace("\nthreshold: 4MiB", ""))
    apply()
    assert threshold() == 184 * KIB


@pytest.mark.parametrize(
    ("value", "said"),
    [("[kernel, loop]", "add batch or overlap"), ("[]", "empty"), ("batch kernal", "'kernel'")],
)
def test_a_wrong_list_is_refused(standin, value, said):
    standin.configure(strategies=value)
    assert said in copytune("check", "--config", standin.config, status=65).stderr


def test_query_and_show_follow_the_environment(apply, monkeypatch):
    assert query("d2d", 64, 4096) == "kernel"
    monkeypatch.setenv("COPYTUNE_KERNEL", "0")
    monkeypatch.setenv("COPYTUNE_STAGED", "0")
    assert picked() == ALL - {"kernel", "staged"}
    explained = query("d2d", 64, 4096, "--explain")
    assert explained.startswith("overlap") and "the environment rules it out" in explained
    assert "kernel <=" not in copytune("show").stdout
