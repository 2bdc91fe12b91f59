# SPDX-License-Identifier: Apache-2.0
"""Wrong bytes, a vanished GPU and a narrow link, on which every command must agree."""

import html
import json
import re

import pytest
from support import BRIEF, needs_kernels, read_entries, standin_uuid

pytestmark = needs_kernels
OTHER_CARD = standin_uuid(11)


def pci(gpu):
    return f"ffff:{0x41 + gpu:x}:00.0"


@pytest.fixture
def host(standin):
    """Three healthy GPUs, measured."""
    standin.configure(**BRIEF)
    standin.play(gpus=3)
    standin.probe()
    return standin


def faults(host, **env):
    """{(address, kind)}, from the check, the table and the metrics."""

    def ask(*arguments):
        return host.copytune(*arguments, "--config", host.config, env=env, status=None)

    result = ask("check", "--health", "--format=json")
    gpus = json.loads(result.stdout)["gpus"]
    found = {(gpu["pci"], fault["kind"]) for gpu in gpus for fault in gpu["faults"]}
    assert result.returncode == (bool(found) or any(gpu["stale"] for gpu in gpus))
    assert not found or any(f"{kind};" in result.stderr for _, kind in found)
    metrics = ask("show", "--format=prometheus").stdout
    assert set(re.findall(r'^copytune_fault.*pci="(.*)",kind="(.*)"} 1', metrics, re.M)) == found
    row = r"^...  (ffff\S+) .*  (missing|wrong bytes|narrow link|slow)$"
    assert set(re.findall(row, ask("show").stdout, re.M)) == found
    return found


def stored_faults(host):
    """As faults(), once a probe has stored them: `fleet` and `report` must then say the same."""
    policy = json.loads(host.copytune("show", "--format=json").stdout)["policy"]
    check = host.copytune("check", "--health", "--format=json", status=None)
    gpus = json.loads(check.stdout)["gpus"]
    expected = {(gpu["uuid"], fault["message"]) for gpu in gpus for fault in gpu["faults"]}
    fleet = host.copytune("fleet", policy, "--format=json", status=int(bool(expected)))
    reasons = [it for file in json.loads(fleet.stdout)["outliers"] for it in file["reasons"]]
    assert {(reason["uuid"], reason["message"]) for reason in reasons} == expected
    page = html.unescape(host.copytune("report", policy, "--output=-").stdout)
    listed = re.findall(r"^<li><b>.*</b>: (.*)</li>$", page, re.M)
    assert sorted(listed) == sorted(message for _, message in expected)
    return faults(host)


def probe(host, **options):
    return json.loads(host.probe("--if-stale", "--format=json", **options).stdout)


def backdate(policy_path):
    policy_path.write_text(re.sub(r'"\d{4}(-\d\d-\d\dT)', r'"2001\1', policy_path.read_text()))


def test_wrong_bytes_are_a_fault_that_only_a_good_probe_clears(host):
    host.play(gpus=3, wrong_1="kernel")
    host.probe("--device=1")
    result = host.copytune("check", "--health", "--config", host.config, status=1)
    assert f"GPU 1 ({pci(1)}): 'kernel' copied wrong bytes" in result.stdout
    assert "cannot be accepted" in host.copytune("accept").stderr
    assert stored_faults(host) == {(pci(1), "wrong bytes")}
    host.play(gpus=3)
    host.probe("--device=1")
    assert stored_faults(host) == set()


@pytest.mark.parametrize("how", [{}, {"unseen_2": "fallen"}, {"unseen_2": "failed"}])
def test_a_vanished_gpu_is_a_fault_until_it_is_back(host, how):
    host.play(gpus=2, **how)
    assert faults(host) == {(pci(2), "missing")}
    assert [gpu["pci"] for gpu in probe(host)["missing"]] == [pci(2)]
    assert stored_faults(host) == {(pci(2), "missing")}
    host.play(gpus=3)
    assert faults(host) == set() and probe(host)["missing"] == []


def test_a_gpu_is_missing_although_the_next_took_its_address_or_none_is_left(host):
    host.play(gpus=2, uuid_1=standin_uuid(2))
    assert faults(host) == {(pci(1), "missing")}
    host.play(gpus=0)
    assert faults(host) == {(pci(gpu), "missing") for gpu in range(3)}


def test_a_hidden_or_replaced_gpu_is_not_missing_nor_is_another_hosts(host):
    assert faults(host, CUDA_VISIBLE_DEVICES="1") == set()
    assert faults(host, CUDA_VISIBLE_DEVICES="") == set()
    for scenario in {"unseen_2": "denied"}, {"sysfs": 0}:
        host.play(gpus=2, **scenario)
        assert faults(host) == set() and probe(host)["missing"] == []
    host.play(gpus=2)
    probe(host)
    assert faults(host, COPYTUNE_HOST="another") == set()
    host.play(gpus=3, uuid_2=OTHER_CARD)
    assert faults(host) == set() and probe(host)["missing"] == []


def test_a_missing_gpu_outlasts_max_age_until_it_is_accepted(host, policy_path):
    host.play(gpus=2)
    probe(host)
    backdate(policy_path)
    probe(host)
    said = host.copytune("check", "--health", "--config", host.config, status=1).stderr
    advice = re.search(r"'copytune (accept .*)'", said)[1].split()
    assert "is gone" in host.copytune(*advice).stdout
    assert stored_faults(host) == set() and probe(host)["missing"] == []
    assert len(read_entries(policy_path)) == 2


def test_an_accepted_gpu_that_returns_can_go_missing_again(host):
    host.play(gpus=2)
    host.copytune("accept")
    host.play(gpus=3)
    probe(host)
    host.play(gpus=2)
    assert faults(host) == {(pci(2), "missing")}


def test_a_narrow_link_needs_no_probe_and_outlasts_one(host):
    host.play(gpus=3, link_width_1=4)
    assert faults(host) == {(pci(1), "narrow link")}
    assert [gpu["outcome"] for gpu in probe(host)["gpus"]] == ["current", "measured", "current"]
    assert stored_faults(host) == {(pci(1), "narrow link")}
    host.play(gpus=3)
    assert faults(host) == set()


def test_an_accepted_link_passes_the_next_probe_but_not_a_further_loss(standin):
    standin.configure(**{**BRIEF, "routes": "h2d"})
    standin.probe()
    standin.play(link_width=4, link_gb_s=13)
    standin.copytune("accept", "--gpu", "1", status=64)
    assert "a link of 4 lanes" in standin.copytune("accept", "--gpu", "0").stdout
    assert faults(standin) == set()
    standin.probe()
    assert faults(standin) == set()
    standin.play(link_width=2, link_gb_s=6)
    standin.probe()
    assert faults(standin) == {(pci(0), "narrow link")}


def test_an_accepted_link_does_not_stand_out_among_its_neighbours(host, policy_path):
    host.play(gpus=3, link_width_1=8)
    probe(host)
    host.copytune("accept")
    assert stored_faults(host) == set()
    host.probe("--device=1")
    assert stored_faults(host) == set()
    host.play(gpus=3)
    probe(host)
    assert not any("expected_link_width" in entry for entry in read_entries(policy_path))


def test_an_idle_gpus_lanes_are_tested_once_in_a_boot(host, policy_path):
    host.configure(**BRIEF, max_age="never")
    host.play(gpus=3, idle=1, idle_link_width=4, link_width_2=4)
    assert faults(host) == set()
    for outcome in "current", "measured", "current":
        assert [gpu["outcome"] for gpu in probe(host)["gpus"]] == [outcome] * 3
        if not faults(host):
            backdate(policy_path)
    assert faults(host) == {(pci(2), "narrow link")}


def test_a_pageable_route_must_be_low_in_two_probes(standin):
    standin.configure(**{**BRIEF, "routes": "pageable-h2d"}, strategies="[batch, overlap]")
    slow = {(pci(0), "slow")}
    for link_gb_s, expected in (52, set()), (3, set()), (52, set()), (3, set()), (3, slow):
        standin.play(link_gb_s=link_gb_s, pageable_gb_s=min(link_gb_s, 12))
        standin.probe()
        assert stored_faults(standin) == expected


def test_eight_gpus_take_a_line_each_and_one_is_detailed_on_request(standin):
    standin.play(gpus=8, name="NVIDIA H100 80GB HBM3 with a long name")
    standin.configure(**BRIEF)
    standin.probe()
    for command in "check", "show":
        lines = standin.copytune(command, "--config", standin.config).stdout.splitlines()
        assert [line.split()[:2] for line in lines[2:10]] == [[f"{n}", pci(n)] for n in range(8)]
        assert max(map(len, lines[:10])) <= 100 and len(lines) < 20
    for name in "5", "0000FFFF:46:00.0", standin_uuid(5):
        shown = standin.copytune("show", "--gpu", name, "--config", standin.config).stdout
        assert re.findall(r"uuid +(\S+)", shown) == [standin_uuid(5)] and "best strategy" in shown
    standin.copytune("show", "--gpu", "8", status=64)
