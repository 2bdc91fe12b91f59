# SPDX-License-Identifier: Apache-2.0
"""The scripts in etc/fleet under real Slurm, set up as docs/fleets.md says."""

import re
from collections.abc import Iterator

import pytest
from copying import staged
from slurm.cluster import Cluster
from support import SANITIZED, needs_kernels, read_entries, write_policy

pytestmark = [
    needs_kernels,
    pytest.mark.skipif(SANITIZED, reason="it tests scripts, which no sanitizer sees"),
]

HEALTH = "/etc/slurm/slurm-health"
UPLOAD = "program linked legacy upload"
# The processes that have the driver loaded.
GPU_USERS = "grep -ls libcuda.so /proc/[0-9]*/maps | cut -d/ -f3"


@pytest.fixture(scope="module")
def booted(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Cluster]:
    cluster = Cluster(tmp_path_factory.mktemp("slurm"))
    try:
        cluster.boot()
        yield cluster
    finally:
        cluster.halt()


@pytest.fixture
def cluster(booted: Cluster) -> Cluster:
    """Its node is idle, has one healthy GPU, and has no policy."""
    booted.play()
    booted.sh("/etc/slurm/slurm-prolog; scontrol update NodeName=node State=UNDRAIN", None)
    booted.wait_idle()
    booted.sh("rm -rf /var/lib/copytune/*; : >/srv/syslog")
    return booted


def wait_for_hangs(cluster: Cluster, count: int) -> None:
    cluster.wait(lambda: len(cluster.standin.calls("hang")) == count)


def test_the_health_check_probes_an_idle_node(cluster: Cluster) -> None:
    cluster.request_health_check()
    cluster.wait(cluster.policy.exists)
    assert len(read_entries(cluster.policy)) == 1
    cluster.wait(lambda: not cluster.sh("ls /run/copytune-slurm"))
    cluster.as_user("copytune check --health")


def test_an_arriving_job_ends_the_health_checks_probe_and_no_other(cluster: Cluster) -> None:
    cluster.play(hang="context")
    # Root's own probe, with the same command line.
    cluster.sh("COPYTUNE_POLICY=/tmp/own/policy copytune probe --if-stale >/dev/null 2>&1 &")
    wait_for_hangs(cluster, 1)
    own_worker = cluster.sh(GPU_USERS)
    cluster.request_health_check()
    wait_for_hangs(cluster, 2)
    assert cluster.sh(GPU_USERS) != own_worker

    # The probe would hang for ever, so a job that waited for it would not run.
    assert cluster.sh(f"timeout 30 srun sh -c '{GPU_USERS}'") == own_worker
    assert not cluster.policy.exists()
    cluster.sh(f"kill -KILL {own_worker}")


def test_a_health_check_that_starts_just_after_a_job_does_not_probe(cluster: Cluster) -> None:
    cluster.play()
    cluster.sh(f"srun {HEALTH}")
    assert not cluster.standin.calls() and not cluster.syslog.read_text()


def test_each_rank_under_copytune_run_gives_a_labelled_summary(cluster: Cluster) -> None:
    cluster.sh(HEALTH)
    said = cluster.as_user(f"srun -n 2 copytune run {UPLOAD} 2>&1")
    assert sorted(re.findall(r"^copytune: rank (\d) of 2: ", said, re.MULTILINE)) == ["0", "1"]


@pytest.mark.parametrize(
    "job", [f"srun {UPLOAD} 2>out", f"sbatch -o out --wrap '{UPLOAD}'"], ids=["srun", "sbatch"]
)
def test_the_task_prolog_tunes_a_job_that_does_not_mention_copytune(
    cluster: Cluster, job: str
) -> None:
    write_policy(cluster.policy, staged("1KiB 2 x 1MiB"))
    idle_cpus = "LD_PRELOAD=libstandin-clock.so COPYTUNE_THREADS=2"
    cluster.as_user(f": >out; {idle_cpus} COPYTUNE_LOG=1 {job}")
    cluster.wait(lambda: "pageable-h2d -> staged: the entry's" in cluster.as_user("cat out"))


def check_and_drain(cluster: Cluster) -> str:
    """Runs the health check of a site that asked for draining, and returns the node's reason."""
    cluster.sh(f"sed s/^drain=no/drain=yes/ {HEALTH} >/srv/draining; sh /srv/draining")
    return cluster.sh("sinfo --noheader --list-reasons --format=%E")


def test_a_node_that_lost_its_gpu_is_drained_only_if_the_site_asks(cluster: Cluster) -> None:
    assert check_and_drain(cluster) == "" and cluster.policy.exists()
    cluster.play(gpus=0)
    cluster.sh(HEALTH)
    assert cluster.state() == "idle"
    assert check_and_drain(cluster).startswith("copytune: ")
    assert cluster.state() == "drained" and "draining node" in cluster.syslog.read_text()

    cluster.sh("scontrol update NodeName=node State=DRAIN Reason='new fans'")
    assert check_and_drain(cluster) == "new fans"


def test_a_node_whose_gpu_copies_wrongly_is_drained(cluster: Cluster) -> None:
    cluster.play(wrong="kernel")
    assert check_and_drain(cluster).startswith("copytune: ")


@pytest.mark.parametrize("scenario", [{"gpus": 0}, {"processes": 1}, {"init_error": 802}], ids=str)
def test_a_node_that_cannot_be_probed_is_not_drained(
    cluster: Cluster, scenario: dict[str, int]
) -> None:
    cluster.play(**scenario)
    assert check_and_drain(cluster) == "" and cluster.syslog.read_text()
