# SPDX-License-Identifier: Apache-2.0
"""libcopytune finds the entry of a CUDA ordinal through the driver that its process has loaded."""

import os

import pytest
from support import KIB, MIB, standin_entry, standin_uuid, write_policy

DEFAULT = 128 * KIB
ANY_DEVICE = -1
PIN, MEMCPY = 1, 2


@pytest.fixture(autouse=True)
def two_measured_gpus(standin, policy_path):
    standin.play(gpus=4, name_3="Another model", log=True)
    write_policy(
        policy_path, standin_entry(0, threshold="192KiB"), standin_entry(1, threshold="320KiB")
    )


def look_up(client, device):
    source = client.call("copytune_threshold_source", device)
    return client.word("copytune_threshold", device), client.text("copytune_source_name", source)


def test_by_uuid_then_by_name_then_the_default(start_client):
    client = start_client()
    client.start_cuda()
    assert look_up(client, 0) == (192 * KIB, "measured")
    assert look_up(client, 1) == (320 * KIB, "measured")
    assert look_up(client, 2) == (192 * KIB, "same-model")
    assert look_up(client, 3) == (DEFAULT, "default")
    assert client.text("copytune_reason", 1) is None
    assert "no entry" in client.text("copytune_reason", 3)


@pytest.mark.parametrize("visible", ["1,0", f"{standin_uuid(1)},{standin_uuid(0)}"])
def test_entries_follow_the_uuid(start_client, visible):
    client = start_client(CUDA_VISIBLE_DEVICES=visible)
    client.start_cuda()
    assert [look_up(client, device)[0] for device in (0, 1)] == [320 * KIB, 192 * KIB]


def test_an_entry_of_another_cuda_version_does_not_apply(standin, start_client):
    standin.play(cuda=13010)
    client = start_client()
    client.start_cuda()
    assert look_up(client, 0) == (DEFAULT, "default")
    assert "CUDA version" in client.text("copytune_reason", 0)


@pytest.mark.parametrize("device", [4, 1000, 2**31 - 1, -2])
def test_an_ordinal_that_does_not_exist_gets_the_default(start_client, device):
    client = start_client()
    client.start_cuda()
    assert look_up(client, device) == (DEFAULT, "default")
    assert client.text("copytune_reason", device)


def test_a_lookup_neither_loads_nor_initialises_cuda(standin, start_client):
    client = start_client()
    look_up(client, 0)
    assert look_up(client, ANY_DEVICE)[0] == 192 * KIB
    assert not client.load("libcuda.so.1", os.RTLD_NOLOAD)
    assert client.load("libcuda.so.1")
    look_up(client, 0)
    assert standin.calls() == []


def test_an_answer_before_cuda_is_ready_is_not_kept(start_client):
    client = start_client()
    assert "not loaded CUDA" in client.text("copytune_reason", 0)
    client.load("libcuda.so.1")
    assert "not initialised CUDA" in client.text("copytune_reason", 0)
    assert look_up(client, 0)[0] != 320 * KIB
    client.call("setenv", "CUDA_VISIBLE_DEVICES", "1", 1)
    client.start_cuda()
    assert look_up(client, 0) == (320 * KIB, "measured")


def test_first_lookups_from_many_threads_agree(start_client):
    client = start_client()
    client.start_cuda()
    assert client.word("copytune_threshold", 1, request="threads") == 320 * KIB


def test_flags_turn_at_the_devices_threshold(start_client):
    client = start_client()
    client.start_cuda()
    for device, threshold in enumerate([192 * KIB, 320 * KIB, 192 * KIB, DEFAULT]):
        assert client.call("copytune_flags", device, client.array([threshold]), 1) == 1
        assert client.call("copytune_flags", device, client.array([threshold + 1]), 1) == 0


def test_a_reload_reaches_lookups_by_ordinal(start_client, policy_path):
    client = start_client()
    client.start_cuda()
    assert look_up(client, 1)[0] == 320 * KIB
    write_policy(policy_path, standin_entry(1, threshold="64KiB"))
    assert look_up(client, 1)[0] == 320 * KIB
    assert client.call("copytune_reload") == 0
    assert look_up(client, 1)[0] == 64 * KIB


def test_a_broken_policy_gives_the_fixed_rule_in_silence(start_client, policy_path):
    policy_path.write_text("gpus: [")
    client = start_client()
    client.start_cuda()
    assert look_up(client, 0) == (DEFAULT, "default")
    assert str(policy_path) in client.text("copytune_reason", 0)
    assert client.close() == ""


def test_host_threads_follow_the_steps_of_the_entry(start_client, policy_path):
    rows = {"pin": "2 MiB 1, 8MiB 16", "memcpy": "512KiB 1, 1MiB 4, 4MiB 0"}
    write_policy(policy_path, standin_entry(0, host_threads=rows), standin_entry(1))
    client = start_client()
    client.start_cuda()

    def threads(device, task):
        sizes = [0, 512 * KIB, MIB, 2 * MIB - 1, 2 * MIB, 8 * MIB, 2**40]
        return [client.call("copytune_host_threads", device, task, size) for size in sizes]

    assert threads(0, PIN) == threads(2, PIN) == [0, 0, 0, 0, 1, 16, 16]
    assert threads(0, MEMCPY) == [0, 0, 4, 4, 4, 0, 0]
    for device, task in [(1, PIN), (3, PIN), (0, 0), (0, 3), (0, -1)]:
        assert not any(threads(device, task))

    write_policy(policy_path, standin_entry(0, host_threads=rows), configured={"enabled": False})
    assert client.call("copytune_reload") == 0
    assert not any(threads(0, PIN) + threads(0, MEMCPY))
