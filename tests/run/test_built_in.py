# SPDX-License-Identifier: Apache-2.0
"""Where nothing was measured, a program's own calls follow the built-in policy."""

import re
import struct
from collections.abc import Callable
from pathlib import Path

import pytest
import yaml
from client import Client
from copying import Batch, arrays, copy, on_threads, staged, strategies_of
from running import PRELOAD, PROGRAM, UPLOAD, preloading
from support import (
    KIB,
    MIB,
    SOURCE,
    WITH_HELPERS,
    Standin,
    needs_two_cpus,
    run,
    standin_entry,
    write_policy,
)

pytestmark = needs_two_cpus

LOGGING = {**WITH_HELPERS, "COPYTUNE_LOG": "1"}
EVERYTHING = {"staging", "pinning"}
IN_STREAM_ORDER = 1

Start = Callable[..., Client]


def log_of(*command: object, **env: object) -> str:
    return run(*command, env={**preloading(PRELOAD), **LOGGING, **env}).stderr


def tuned_work(**env: object) -> set[str]:
    """What the preloaded library takes over, of a long upload and of pinning."""
    log = log_of(*UPLOAD, **env) + log_of(PROGRAM.with_name("pinning"), "linked", "waits", **env)
    signs = {"staging": "pageable-h2d -> staged", "pinning": "bytes -> threads"}
    return {work for work, sign in signs.items() if sign in log}


@pytest.fixture
def start(standin: Standin, start_client: Start) -> Start:
    def start(**env: str) -> Client:
        standin.play(log=True)
        client = start_client(**preloading(PRELOAD), **WITH_HELPERS, **env)
        client.start_cuda()
        client.enter(0)
        return client

    return start


def is_staged(standin: Standin, batch: Batch) -> bool:
    """The driver gets a staged copy in chunks."""
    arguments = *batch.dsts, *batch.srcs, *batch.sizes, batch.client.stream()
    ran = strategies_of(standin, lambda: batch.client.call("cuMemcpyAsync", *arguments))
    assert batch.arrived()
    return len(ran) > 1


def test_it_applies_with_no_policy_and_the_log_says_so(standin: Standin) -> None:
    assert tuned_work() == EVERYTHING
    assert "device 0: the built-in policy is in use, since no entry applies\n" in log_of(*UPLOAD)


@pytest.mark.parametrize("route", ["pageable-h2d", "pageable-d2h"])
def test_only_long_copies_are_staged(standin: Standin, start: Start, route: str) -> None:
    client = start()
    assert not is_staged(standin, Batch(client, [512 * KIB], route))
    assert is_staged(standin, Batch(client, [MIB], route))


def test_memcpy_into_pinned_memory_gets_threads(standin: Standin, tmp_path: Path) -> None:
    program = PROGRAM.with_name("host_copies"), tmp_path / "file", "sizes"
    log_of(*program, COPYTUNE_SUMMARY=tmp_path / "traces")
    (trace,) = (tmp_path / "traces").iterdir()
    assert re.search("^memcpy,.*threads", trace.read_text(), re.MULTILINE)


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize("size", [KIB, 256 * KIB])
def test_device_copies_keep_the_programs_flag(
    standin: Standin, start: Start, size: int, overlap: bool
) -> None:
    client = start(COPYTUNE_KERNEL="always")
    attributes = struct.pack("5iI", IN_STREAM_ORDER, 0, 0, 0, 0, overlap)
    arguments = *arrays(Batch(client, [size] * 4)), attributes, bytes(8), 1, client.stream()
    ran = strategies_of(standin, lambda: client.call("cuMemcpyBatchAsync_v2", *arguments))
    assert ran == ["overlap" if overlap else "batch"]


def test_the_librarys_own_calls_keep_the_fixed_rule(standin: Standin, start: Start) -> None:
    client = start()
    assert copy(standin, client.stream(), Batch(client, [2 * MIB], "pageable-h2d")) == {"batch"}
    client.make("copytune_host_alloc", 4 * MIB, 0)
    assert not standin.calls("register")


@pytest.mark.parametrize(
    ("scenario", "said"),
    [({"pageable_access": 1}, "can access pageable memory"), ({"cuda": 12040}, "needs 12.8")],
)
def test_it_stays_off_on_untried_hosts(standin: Standin, scenario: dict, said: str) -> None:
    standin.play(**scenario)
    assert tuned_work() == set()
    assert said in log_of(*UPLOAD)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("enabled: false\n", set()),
        ("\ufeffenabled: No\r\n", set()),
        ("enabled: flase\n", set()),
        ("strategies: [loop, batch, overlap]\n", {"pinning"}),
        ("enabled: true\n", EVERYTHING),
    ],
)
def test_the_configuration_needs_no_policy_to_carry_it(
    standin: Standin, text: str, expected: set[str]
) -> None:
    standin.config.write_text(text)
    assert tuned_work(STANDIN_CONFIG=standin.config) == expected


def test_the_configuration_turns_off_a_measured_policy(standin: Standin, policy_path: Path) -> None:
    write_policy(policy_path, on_threads(staged()))
    standin.configure(enabled="false")
    assert tuned_work(STANDIN_CONFIG=standin.config) == set()


@pytest.mark.parametrize(
    ("entry", "configured", "expected"),
    [
        (standin_entry(5, name="Another"), {}, EVERYTHING),
        (standin_entry(5, name="Another"), {"enabled": False}, set()),
        (standin_entry(5, name="Another"), {"strategies": ["batch"]}, {"pinning"}),
        (standin_entry(dropped=["staged"]), {}, {"pinning"}),
        (standin_entry(staging={"pageable-h2d": "128KiB 2 x 128KiB"}), {}, {"pinning"}),
        (on_threads(pin="2MiB 0"), {}, {"staging"}),
    ],
    ids=["another model", "disabled", "barred", "dropped", "staging lost", "threads lost"],
)
def test_what_the_policy_says_comes_first(
    standin: Standin, policy_path: Path, entry: dict, configured: dict, expected: set[str]
) -> None:
    write_policy(policy_path, entry, configured=configured)
    assert tuned_work() == expected


@pytest.mark.parametrize("release", ["1.0.0", "1.1.0"])
def test_it_completes_an_earlier_releases_entry(standin: Standin, release: str) -> None:
    path = SOURCE / "tests/formats" / release / "policy.yaml"
    entry = yaml.safe_load(path.read_text())["gpus"][0]
    major, minor = map(int, entry["cuda"].split("."))
    standin.play(name=entry["name"], cuda=1000 * major + 10 * minor)
    assert tuned_work(COPYTUNE_POLICY=path) == EVERYTHING
    assert "for what the entry lacks" in log_of(*UPLOAD, COPYTUNE_POLICY=path)


def test_a_reload_reaches_intercepted_calls(
    standin: Standin, start: Start, policy_path: Path
) -> None:
    client = start()
    assert is_staged(standin, Batch(client, [MIB], "pageable-h2d"))
    write_policy(policy_path, configured={"enabled": False})
    assert client.call("copytune_reload") == 0
    assert not is_staged(standin, Batch(client, [MIB], "pageable-h2d"))
