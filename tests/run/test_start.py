# SPDX-License-Identifier: Apache-2.0
"""What `copytune run` measures before it starts a program, and how long it lets that take."""

import fcntl
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from running import UPLOAD, tuned
from support import (
    BRIEF,
    SOURCE,
    Standin,
    needs_kernels,
    needs_two_cpus,
    read_entries,
    run,
    standin_entry,
    standin_uuid,
    write_policy,
)

pytestmark = needs_kernels

WAITING = "copytune: waiting at most 10 s for the GPU to be probed"
OUT_OF_TIME = "the job cannot wait that long; run 'copytune probe'\n"
PATIENT = {"STANDIN_SLOWDOWN": 100}  # no time limit is reached, however loaded the machine is
HURRIED = {"STANDIN_SPEEDUP": 5}


@pytest.fixture(autouse=True)
def brief_probes(standin: Standin, monkeypatch: pytest.MonkeyPatch) -> None:
    standin.configure(**BRIEF)
    monkeypatch.setenv("STANDIN_CONFIG", str(standin.config))


def start(pace: dict = PATIENT, **env: object) -> str:
    """Returns what `run` said before the program started."""
    result = tuned("sh", "-c", "echo started >&2", env={**pace, **env})
    said, started, _ = result.stderr.partition("started\n")
    assert started and not result.stdout
    return said


def starts_cheaply(standin: Standin, pace: dict = PATIENT, **env: object) -> bool:
    """Whether a job starts in silence, and with no start of CUDA. The scenario needs a log."""
    before = len(standin.calls("init"))
    return start(pace, **env) == "" and len(standin.calls("init")) == before


def probed_gpus(path: Path) -> set[str]:
    return {uuid for uuid, _ in read_entries(path)}


@pytest.mark.parametrize("nvml", [1, 0])
def test_only_the_first_job_probes(standin: Standin, policy_path: Path, nvml: int) -> None:
    standin.play(log=True, gpus=3, nvml=nvml)
    assert start().startswith(WAITING + ": no policy applies under CUDA 13.2\n")
    assert probed_gpus(policy_path) == {standin_uuid(0)}  # which serves the others of its model
    assert starts_cheaply(standin)


def test_the_programs_output_is_its_own(standin: Standin) -> None:
    assert tuned(*UPLOAD, env=PATIENT).stdout == run(*UPLOAD).stdout


@pytest.mark.parametrize("nvml", [1, 0])
def test_a_home_folder_serves_hosts_with_different_gpus(
    standin: Standin, policy_path: Path, nvml: int
) -> None:
    hosts = {"a": {}, "b": {"name": "Another", "uuid": standin_uuid(7)}}
    for host, gpu in hosts.items():
        standin.play(nvml=nvml, **gpu)
        assert WAITING in start(COPYTUNE_HOST=host)
    assert probed_gpus(policy_path) == {standin_uuid(0), standin_uuid(7)}
    for host, gpu in hosts.items():
        standin.play(log=True, nvml=nvml, **gpu)
        assert starts_cheaply(standin, COPYTUNE_HOST=host)


def test_a_hidden_gpu_is_probed_by_the_first_job_that_sees_it(
    standin: Standin, policy_path: Path
) -> None:
    standin.play(log=True, gpus=2, name_1="Another")
    start(CUDA_VISIBLE_DEVICES=1)
    assert probed_gpus(policy_path) == {standin_uuid(1)}
    assert starts_cheaply(standin, CUDA_VISIBLE_DEVICES=1)
    start(CUDA_VISIBLE_DEVICES=0)
    assert len(probed_gpus(policy_path)) == 2
    assert starts_cheaply(standin)


@pytest.mark.parametrize("release", ["1.0.0", "1.1.0"])
def test_an_earlier_releases_entry_is_measured_again(
    standin: Standin, policy_path: Path, release: str
) -> None:
    start()
    cpu = next(iter(read_entries(policy_path).values()))["cpu"]
    text = (SOURCE / "tests/formats" / release / "policy.yaml").read_text()
    policy_path.write_text(re.sub('cpu: ".*"', f'cpu: "{cpu}"', text))
    old = yaml.safe_load(text)["gpus"][0]
    major, minor = map(int, old["cuda"].split("."))
    standin.play(log=True, name=old["name"], uuid=old["uuid"], cuda=1000 * major + 10 * minor)
    assert WAITING + ": pinning and memcpy were not measured" in start()
    assert "host_threads" in read_entries(policy_path)[old["uuid"], old["cuda"]]
    assert starts_cheaply(standin)


def test_another_kernel_driver_is_measured_again(standin: Standin) -> None:
    start()
    standin.play(log=True, driver="590.10")
    assert WAITING + ": the kernel driver differs" in start()
    assert starts_cheaply(standin)


@needs_two_cpus
def test_a_job_with_more_cpus_measures_again(standin: Standin) -> None:
    standin.play(log=True)
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cpus)})
    try:
        start(COPYTUNE_THREADS=2)
    finally:
        os.sched_setaffinity(0, cpus)
    assert WAITING + ": there are more CPUs" in start(COPYTUNE_THREADS=2)
    assert starts_cheaply(standin, COPYTUNE_THREADS=2)
    assert starts_cheaply(standin, COPYTUNE_THREADS=1)


def test_the_jobs_cuda_variables_are_for_the_job_alone(standin: Standin) -> None:
    standin.play(log=True)
    tuned(*UPLOAD, env={**PATIENT, "CUDA_LAUNCH_BLOCKING": 1, "CUDA_DEVICE_MAX_CONNECTIONS": 1})
    seen = [(it["blocking"], it["connections"]) for it in standin.calls("init")]
    assert (seen[0], seen[-1]) == ((0, 0), (1, 1))


def test_what_people_chose_is_left_alone(standin: Standin, policy_path: Path) -> None:
    standin.play(log=True)
    write_policy(policy_path, standin_entry())
    assert starts_cheaply(standin)

    write_policy(policy_path, configured={"strategies": ["batch", "overlap"]})
    start()
    configured = yaml.safe_load(policy_path.read_text())["configured"]
    assert configured == {"strategies": ["batch", "overlap"]}

    policy_path.write_text("thresold: 1MiB\n")
    assert "the policy is ignored: " in start()
    assert policy_path.read_text() == "thresold: 1MiB\n"

    policy_path.unlink()
    standin.configure(enabled="false")
    assert starts_cheaply(standin)


def test_a_rollback_holds(standin: Standin) -> None:
    standin.probe()
    standin.play(log=True, driver="590.10")
    standin.probe()
    standin.copytune("rollback")
    assert starts_cheaply(standin)


def test_with_nowhere_to_write_the_advice_works(standin: Standin, tmp_path: Path) -> None:
    standin.play(log=True)
    said = start(COPYTUNE_POLICY="/proc/home/policy.yaml")
    assert "/proc/home/policy.yaml cannot be written; set COPYTUNE_POLICY" in said
    assert not standin.calls("init")
    assert WAITING in start(COPYTUNE_POLICY=tmp_path / "new/policy.yaml")


@pytest.mark.parametrize("obstacle", ["processes", "exclusive", "throttled"])
def test_on_a_gpu_that_is_never_free_the_advice_works(standin: Standin, obstacle: str) -> None:
    standin.play(log=True, **{obstacle: 1})
    said = start()
    assert said.count("\n") == 1
    assert "run 'copytune probe --force'" in said and "pass --force" not in said
    standin.copytune("probe", "--force")
    assert starts_cheaply(standin)


def test_a_gpu_that_has_become_free_is_probed(standin: Standin, policy_path: Path) -> None:
    standin.play(gpus=2, processes=1)
    start()
    standin.play(gpus=2, processes_0=1)
    assert "not probed" not in start()
    assert probed_gpus(policy_path) == {standin_uuid(1)}


@pytest.mark.parametrize("cuda", [11020, 12040])
def test_an_old_driver_is_told_which_version_is_needed(standin: Standin, cuda: int) -> None:
    standin.play(cuda=cuda)
    assert re.search(r"supports CUDA 1\d\.\d, and copytune needs 12\.8", start())


def test_eight_ranks_share_one_probe(standin: Standin, policy_path: Path) -> None:
    standin.play(log=True, gpus=8)
    with ThreadPoolExecutor(8) as ranks:
        said = list(ranks.map(lambda rank: start(CUDA_VISIBLE_DEVICES=rank), range(8)))
    assert "not probed" not in "".join(said)
    assert len(probed_gpus(policy_path)) == len(standin.calls("init")) == 1


@pytest.mark.parametrize("moment", ["init", "copy"])
def test_a_probe_that_hangs_is_ended_and_not_repeated(
    standin: Standin, policy_path: Path, moment: str
) -> None:
    standin.play(log=True, hang=moment)
    still_runs = f"test -e /proc/$(sed -n 's/^hang pid=//p' {standin.log})/fd"
    said = tuned("sh", "-c", still_runs, env=HURRIED, status=1).stderr
    assert standin.calls("hang") and WAITING in said and OUT_OF_TIME in said
    assert starts_cheaply(standin)

    standin.play(uuid=standin_uuid(7))  # another host with the same home folder
    assert WAITING in start()
    assert probed_gpus(policy_path) == {standin_uuid(7)}


def test_a_gpu_that_hangs_costs_no_other_its_entry(standin: Standin, policy_path: Path) -> None:
    standin.configure(**BRIEF, gpu_time_limit="2s")
    standin.play(log=True, gpus=2, name_1="Another", hang_1="context")
    assert "not probed: GPU 1 (ffff:42:00.0): the driver hung" in start(pace={})
    assert probed_gpus(policy_path) == {standin_uuid(0)}
    assert starts_cheaply(standin)


def test_a_job_gives_up_on_another_probes_lock(standin: Standin, policy_path: Path) -> None:
    standin.play(log=True)
    folder = os.open(policy_path.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    said = start(HURRIED)
    os.close(folder)
    assert WAITING in said and OUT_OF_TIME in said
    assert starts_cheaply(standin)

    shutil.rmtree(policy_path.with_name("postponed"))
    assert WAITING in start()


def test_a_probe_that_cannot_end_in_time_is_not_begun(standin: Standin) -> None:
    standin.configure(time_budget="20s")
    standin.play(log=True)
    assert start().endswith(OUT_OF_TIME)
    assert not standin.calls("context")


def test_nvml_that_hangs_does_not_hold_up_a_job(standin: Standin) -> None:
    start()
    standin.play(log=True, hang="nvml")
    assert "not probed" not in start(HURRIED)
    assert not standin.calls("init")
