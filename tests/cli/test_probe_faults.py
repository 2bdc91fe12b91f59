# SPDX-License-Identifier: Apache-2.0
"""copytune probe when the driver, the GPU or the files are not as they should be."""

import json
import signal
import subprocess
import time
from functools import partial
from pathlib import Path

import pytest
from support import (
    BRIEF,
    COPYTUNE,
    MIB,
    needs_kernels,
    read_entries,
    standin_entry,
    standin_uuid,
    write_policy,
)

pytestmark = needs_kernels


@pytest.fixture(autouse=True)
def brief(standin):
    standin.configure(**BRIEF)


@pytest.fixture
def untouched_policy(policy_path):
    write_policy(policy_path, standin_entry())
    stored = policy_path.read_bytes()
    yield
    assert policy_path.read_bytes() == stored


@pytest.fixture
def start_probe(standin):
    probes = []

    def start(*arguments):
        command = [COPYTUNE, "probe", "--config", standin.config, *arguments]
        # A shell starts background jobs with SIGINT ignored, and the probe would inherit that.
        default_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        probe = subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=default_sigint)
        probes.append(probe)
        return probes[-1]

    yield start
    for probe in probes:
        probe.kill()
        probe.wait()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize(
    ("scenario", "status", "cause"),
    [
        ({"gpus": 0}, 69, "no GPU"),
        ({"cuda": 12040}, 69, "12.8"),
        ({"init_error": 802}, 75, "802"),
        ({"init_error": 803}, 69, "reboot"),
        ({"init_error": 999}, 69, "999"),
        ({"missing": "cuMemAlloc"}, 69, "cuMemAlloc"),
        ({"missing": "cuMemcpyBatchAsync"}, 69, "cuMemcpyBatchAsync"),
        ({"module_error": 209, "cuda": 12080}, 69, "build"),
        ({"crash": "init"}, 75, "crash"),
        ({"processes": 1}, 75, "--force"),
        ({"processes": 1, "mig": 1}, 75, "--force"),
        ({"late_processes": 1}, 75, "process"),
        ({"time_sliced": 1, "nvml": 0}, 75, "in use"),
        ({"throttled": 1}, 75, "throttled"),
        ({"exclusive": 1}, 75, "exclusive"),
        ({"free_memory": MIB}, 75, "memory"),
    ],
    ids=str,
)
@pytest.mark.usefixtures("untouched_policy")
def test_no_policy_comes_of(standin, scenario, status, cause):
    standin.play(**scenario)
    result = standin.probe("--format", "json", status=status)
    assert result.stderr.startswith("copytune: ") and cause in result.stderr
    report = json.loads(result.stdout)
    assert (report["status"], report["written"]) == (status, False)


@pytest.mark.usefixtures("untouched_policy")
def test_no_driver(standin, tmp_path):
    (tmp_path / "libcuda.so.1").touch()
    result = standin.probe(status=69, env={"LD_LIBRARY_PATH": tmp_path})
    assert "no usable CUDA driver" in result.stderr


@pytest.mark.usefixtures("untouched_policy")
def test_bad_files_and_options_are_refused_before_measuring(standin, tmp_path):
    standin.play(log=True)
    below_a_file = standin.config / "file"
    for option, value, status in (
        ("--output", below_a_file, 73),
        ("--samples", below_a_file, 73),
        ("--budget", "soon", 64),
        ("--device", "first", 64),
        ("--device", "5", 69),
        ("--format", "xml", 64),
    ):
        named = f"{value}: cannot write" if status == 73 else f"'{value}'"
        assert named in standin.probe(option, value, status=status).stderr
    standin.copytune("probe", "--config", tmp_path / "missing.yaml", status=66)
    standin.configure(routes="sideways")
    assert "sideways" in standin.probe(status=65).stderr
    assert not standin.calls("context")


def test_the_samples_may_not_replace_the_policy(standin, policy_path):
    standin.play(log=True)
    same = policy_path.parent / "." / policy_path.name
    for more in (), ("--output", policy_path), ("--dry-run",):
        assert "overwrite" in standin.probe("--samples", same, *more, status=64).stderr
    assert not standin.calls() and not list(policy_path.parent.iterdir())


def test_a_broken_policy_is_reported_and_kept_aside(standin, policy_path):
    policy_path.write_text("gpus: [")
    aside = policy_path.with_suffix(".yaml.unreadable")
    assert str(aside) in standin.probe().stderr
    assert aside.read_text() == "gpus: ["
    assert len(read_entries(policy_path)) == 1


def test_a_policy_of_a_later_format_is_left_alone(standin, policy_path):
    policy_path.write_text("format: 2\n")
    assert str(policy_path) in standin.probe(status=65).stderr
    assert policy_path.read_text() == "format: 2\n"


@pytest.mark.parametrize("scenario", [{"processes": 1}, {"exclusive": 1}], ids=str)
def test_a_gpu_in_use_is_left_alone_unless_forced(standin, scenario):
    standin.play(gpus=2, log=True, **{f"{key}_0": value for key, value in scenario.items()})
    assert standin.outcomes(status=75) == ["skipped", "measured"]
    assert [call["gpu"] for call in standin.calls("context")] == [1]
    assert standin.outcomes("--force", "--device", "0") == ["measured"]


def test_nvml_is_optional(standin):
    standin.play(nvml=0)
    assert standin.outcomes() == ["measured"]


@pytest.mark.parametrize(
    "fault", [{"crash_1": "context"}, {"crash_1": "copy"}, {"hang_1": "copy"}], ids=str
)
def test_one_bad_gpu_does_not_cost_the_others(standin, policy_path, fault):
    write_policy(policy_path, standin_entry(1, threshold="77KiB"))
    standin.configure(**BRIEF, gpu_time_limit="3s" if "hang_1" in fault else "60s")
    standin.play(gpus=3, **fault)
    assert standin.outcomes(status=75) == ["measured", "failed", "measured"]
    entries = read_entries(policy_path)
    assert len(entries) == 3
    assert entries[standin_uuid(1), "13.2"]["threshold"] == "77KiB"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_keeps_the_finished_gpus_and_leaves_no_worker(
    standin, start_probe, policy_path, stop
):
    standin.play(gpus=2, hang_1="copy", log=True)
    probe = start_probe()
    (worker,) = wait_until(lambda: standin.calls("hang"))
    wait_until(policy_path.exists)
    probe.send_signal(stop)
    assert probe.wait(10) == -stop
    wait_until(lambda: has_ended(worker["pid"]))
    assert list(read_entries(policy_path)) == [(standin_uuid(0), "13.2")]


def test_a_gpu_that_hangs_first_waits_for_the_others(
    standin, start_probe, policy_path, tmp_path, monkeypatch
):
    standin.configure(**BRIEF, gpu_time_limit="1h")
    standin.play(gpus=3, hang_0="copy", hang_until=tmp_path / "go")
    monkeypatch.setenv("STANDIN_SPEEDUP", "4")
    probe = start_probe("--if-stale")
    wait_until(lambda: policy_path.exists() and len(read_entries(policy_path)) == 2)
    assert (standin_uuid(0), "13.2") not in read_entries(policy_path)
    (tmp_path / "go").touch()
    assert probe.wait(30) == 0 and len(read_entries(policy_path)) == 3


def test_wrong_bytes_from_the_driver_mark_the_old_entry_until_they_end(standin, policy_path):
    def faults(status):
        (gpu,) = json.loads(standin.probe("--format=json", status=status).stdout)["gpus"]
        return [fault["kind"] for fault in gpu["faults"]]

    assert faults(0) == []
    standin.play(wrong="batch,overlap")
    assert faults(69) == ["wrong bytes"]
    (entry,) = read_entries(policy_path).values()
    assert {"batch", "overlap"} <= set(entry["dropped"])
    standin.play(wrong="")
    assert faults(0) == []


def test_a_rollback_undoes_every_gpu_of_a_probe(standin, policy_path):
    write_policy(policy_path, *(standin_entry(gpu, threshold="7KiB") for gpu in range(3)))
    before = policy_path.read_bytes()
    standin.play(gpus=3)
    assert standin.outcomes() == ["measured"] * 3
    standin.copytune("rollback")
    assert policy_path.read_bytes() == before


def test_two_probes_take_turns_and_lose_no_entry(standin, start_probe, policy_path, tmp_path):
    standin.play(gpus=2, hang_0="copy", hang_until=tmp_path / "go", log=True)
    first = start_probe("--device", "0")
    wait_until(lambda: standin.calls("hang"))
    second = start_probe("--device", "1")
    time.sleep(0.3)
    assert len(standin.calls("context")) == 1
    (tmp_path / "go").touch()
    assert (first.wait(60), second.wait(60)) == (0, 0)
    assert len(read_entries(policy_path)) == 2
