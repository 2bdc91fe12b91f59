# SPDX-License-Identifier: Apache-2.0
"""Whatever goes wrong while a policy is written, the old one or the new one is there, whole."""

import fcntl
import os
import random
import resource
import signal
import subprocess
import time

import pytest
import yaml
from files import CLIENT, LIBRARY, samples_crossing_at, threshold
from support import COPYTUNE, KIB, MIB, SANITIZED, copytune, run

OLD, NEW = 256 * KIB, MIB
PREVIOUS = "policy.yaml.previous"
DRAFT = ".policy.yaml.new"


@pytest.fixture
def samples(tmp_path, policy_path):
    """Samples by their threshold. The policy starts with the old one."""
    paths = {size: tmp_path / f"{size}.csv" for size in (OLD, NEW)}
    for size, path in paths.items():
        path.write_text(samples_crossing_at(size))
    copytune("fit", paths[OLD], "--output", policy_path)
    return paths


def start_writer(samples, policy):
    command = [COPYTUNE, "fit", samples, "--output", policy]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def names(policy):
    return set(os.listdir(policy.parent))


def in_namespace(*options):
    """The start of a command that runs in new namespaces."""
    if run("sh", "-c", 'unshare "$@" true', "sh", *options, status=None).returncode:
        pytest.skip("namespaces are not available")
    return ("unshare", *options)


def test_a_thousand_kills_while_readers_run(samples, policy_path, record_property):
    whole = set()
    for size in (NEW, OLD):
        started = time.monotonic()
        copytune("fit", samples[size], "--output", policy_path)
        lifetime_s = time.monotonic() - started
        whole.add(policy_path.read_bytes())
    readers = [
        subprocess.Popen([CLIENT, LIBRARY, "watch"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    draft = policy_path.with_name(DRAFT)
    rng = random.Random(1)
    kills = drafts = 0
    previous = policy_path.with_name(PREVIOUS)
    while kills < (100 if SANITIZED else 1000):
        had_draft = draft.exists()
        writer = start_writer(samples[rng.choice((OLD, NEW))], policy_path)
        # The write is a small part of a writer's life, so half of the kills wait for it.
        if had_draft or rng.random() < 0.5:
            time.sleep(rng.uniform(0, lifetime_s))
        else:
            while not draft.exists() and writer.poll() is None:
                pass
        writer.kill()
        assert writer.wait() in (0, -signal.SIGKILL)
        kills += writer.returncode != 0
        drafts += draft.exists() and not had_draft
        assert policy_path.read_bytes() in whole
        assert not previous.exists() or previous.read_bytes() in whole
        assert names(policy_path) <= {policy_path.name, DRAFT, PREVIOUS, f".{PREVIOUS}.new"}
    reloads = [int(reader.communicate()[0]) for reader in readers]
    record_property("kills that left a draft, reloads", (drafts, reloads))
    assert drafts > 0
    assert min(reloads) > 0
    for size in OLD, NEW:
        copytune("fit", samples[size], "--output", policy_path)
    assert names(policy_path) == {policy_path.name, PREVIOUS}


def test_writers_at_once_lose_no_entry(tmp_path, policy_path):
    uuids = {f"GPU-{i}" for i in range(16)}
    for uuid in uuids:
        (tmp_path / uuid).write_text(samples_crossing_at(OLD, uuid))
    writers = [start_writer(tmp_path / uuid, policy_path) for uuid in uuids]
    assert {writer.wait() for writer in writers} == {0}
    assert {gpu["uuid"] for gpu in yaml.safe_load(policy_path.read_text())["gpus"]} == uuids
    assert names(policy_path) == {policy_path.name, PREVIOUS}


def test_a_writer_waits_for_the_lock_and_a_reader_does_not(samples, policy_path):
    folder = os.open(policy_path.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    writer = start_writer(samples[NEW], policy_path)
    with pytest.raises(subprocess.TimeoutExpired):
        writer.wait(0.2)
    assert threshold(policy_path) == OLD
    os.close(folder)
    assert writer.wait() == 0
    assert threshold(policy_path) == NEW


def test_a_full_disk(samples, policy_path, tmp_path):
    script = """
        mkdir disk && mount -t tmpfs -o size=256k tmpfs disk && cp "$1" disk || exit 77
        cat /dev/zero >disk/filler
        "$2" fit "$3" --output disk/policy.yaml >&2
        echo $? $(ls -A disk) && cmp "$1" disk/policy.yaml
    """
    command = ("sh", "-c", script, "sh", policy_path, COPYTUNE, samples[NEW])
    result = run(*in_namespace("--map-root-user", "--mount"), *command, cwd=tmp_path, status=None)
    if result.returncode == 77:
        pytest.skip("cannot mount a small file system")
    assert (result.returncode, result.stdout) == (0, "73 filler policy.yaml\n")
    assert "No space left on device; free some space" in result.stderr


def test_a_write_that_fails_halfway(samples, policy_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    copytune("fit", samples[NEW], "--output", policy_path, status=73, preexec_fn=limit_file_size)
    assert threshold(policy_path) == OLD
    assert names(policy_path) == {policy_path.name}


def test_a_read_only_folder(samples, policy_path):
    # In a user namespace without a mapping, root too is bound by permissions.
    unprivileged = in_namespace("--user") if os.geteuid() == 0 else ()
    if run(*unprivileged, COPYTUNE, "--version", status=None).returncode:
        pytest.skip("only root can reach the build folder")
    policy_path.parent.chmod(0o555)
    result = run(*unprivileged, COPYTUNE, "fit", samples[NEW], "--output", policy_path, status=73)
    policy_path.parent.chmod(0o755)
    assert f"{policy_path}: cannot write: Permission denied" in result.stderr
    assert threshold(policy_path) == OLD


@pytest.mark.parametrize("name", ["policy.yaml", DRAFT, "policy.yaml.unreadable"])
@pytest.mark.parametrize("dangling", [False, True])
def test_a_planted_symlink_is_not_followed(name, dangling, samples, policy_path, tmp_path):
    victim, planted = tmp_path / "victim", policy_path.with_name(name)
    if not dangling:
        victim.write_text("precious")
    policy_path.write_text("broken")
    planted.unlink(missing_ok=True)
    planted.symlink_to(victim)
    copytune("fit", samples[NEW], "--output", policy_path)
    assert not victim.exists() if dangling else victim.read_text() == "precious"
    assert not policy_path.is_symlink()
    assert threshold(policy_path) == NEW
    assert DRAFT not in names(policy_path)


def test_a_link_like_dev_stdout_is_not_replaced(samples, tmp_path):
    link = tmp_path / "stdin"
    link.symlink_to("/proc/self/fd/0")
    with open(samples[OLD]) as regular_file:
        copytune("fit", samples[NEW], "--output", link, status=73, stdin=regular_file)
    assert link.is_symlink()


def test_a_pipe_is_not_replaced(samples, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    copytune("fit", samples[NEW], "--output", tmp_path / "pipe", status=73)
    assert (tmp_path / "pipe").is_fifo()


def test_an_unreadable_policy_is_kept_aside(samples, policy_path):
    aside = policy_path.with_name("policy.yaml.unreadable")
    for broken in ("treshold: 1MiB\n", "threshold = 2MiB\n"):
        policy_path.write_text(broken)
        assert str(aside) in copytune("fit", samples[NEW], "--output", policy_path).stderr
        assert aside.read_text() == broken
        assert threshold(policy_path) == NEW
    assert names(policy_path) == {policy_path.name, aside.name}


@pytest.mark.parametrize("body", ["gpus: {of: another shape}\n", "a: &a 1\n---\nb: *a\n"])
def test_a_newer_policy_is_left_alone(body, samples, policy_path):
    policy_path.write_text(f"format: 2\n{body}")
    result = copytune("fit", samples[NEW], "--output", policy_path, status=65)
    assert "newer copytune" in result.stderr
    assert policy_path.read_text() == f"format: 2\n{body}"
    assert names(policy_path) == {policy_path.name}


def test_everyone_can_read_the_policy(samples, policy_path):
    copytune("fit", samples[NEW], "--output", policy_path, umask=0o077)
    assert policy_path.stat().st_mode & 0o777 == 0o644
