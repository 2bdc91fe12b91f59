# SPDX-License-Identifier: Apache-2.0
"""Beside a GPU limiter, and over a libcuda.so.1 that only forwards."""

from pathlib import Path

import pytest
from copying import on_threads, staged
from running import PRELOAD, PROGRAM, calls_by_strategy, kinds, preloading, traced, tuned
from support import SANITIZED, STANDIN, WITH_HELPERS, Standin, needs_two_cpus, run, write_policy

PINNING = PROGRAM.with_name("pinning")
LIMITER = PROGRAM.with_name("liblimiter.so")
VERSIONED = PROGRAM.with_name("liblimiter-versioned.so")
FRONT = PROGRAM.with_name("front") / "libcuda.so.1"
OVER_FRONT = {"LD_LIBRARY_PATH": f"{FRONT.parent}:{STANDIN}"}
WAYS = "linked", "dlsym", "address", "address_v2"
FORMS = 256, "forms"  # only the way that a call takes matters here, so 256 KiB will do

needs_limiter = pytest.mark.skipif(
    SANITIZED, reason="the limiter's dlsym crashes ASan as it starts"
)


def reason(library: Path) -> str:
    return f"{library} also answers lookups of CUDA calls; nothing is tuned if it hooks any\n"


@pytest.fixture(autouse=True)
def policy(standin: Standin, policy_path: Path) -> None:
    write_policy(policy_path, on_threads(staged()))


@needs_limiter
@pytest.mark.parametrize("is_first", [True, False], ids=["first", "second"])
@pytest.mark.parametrize(
    ("limiter", "env"),
    [(LIMITER, {}), (LIMITER, {"LIMITER_CHAINS": "1"}), (VERSIONED, {})],
    ids=["direct", "chained", "versioned"],
)
class TestLimiter:
    @pytest.fixture
    def both(self, limiter: Path, env: dict[str, str], is_first: bool) -> dict[str, str]:
        libraries = (limiter, PRELOAD) if is_first else (PRELOAD, limiter)
        return preloading(*libraries) | env | WITH_HELPERS

    @pytest.mark.parametrize("way", WAYS)
    def test_it_sees_and_refuses_the_same_copies(
        self, limiter: Path, both: dict[str, str], way: str
    ) -> None:
        command = PROGRAM, way, "legacy", *FORMS
        alone = run(*command, env=preloading(limiter)).stdout
        assert "limiter: cuMemcpy of" in alone and "result 2" in alone
        assert run(*command, env=both).stdout == alone

    @pytest.mark.parametrize("way", ["linked", "dlsym", "address"])
    def test_it_can_free_pinned_memory(self, limiter: Path, both: dict[str, str], way: str) -> None:
        command = PINNING, way, "attributes", "waits"
        alone = run(*command, env=preloading(limiter)).stdout
        assert "limiter: cuMemFreeHost" in alone
        assert run(*command, env=both).stdout == alone

    def test_the_summary_and_the_log_name_it(self, limiter: Path, both: dict[str, str]) -> None:
        command = PINNING, "address", "waits"
        summary = tuned(*command, env=both).stderr
        assert summary == "copytune: no CUDA call was seen: " + reason(limiter)
        logged = run(*command, env=both | {"COPYTUNE_LOG": "1"}).stderr
        assert logged == "copytune: " + reason(limiter)


@needs_limiter
@pytest.mark.parametrize("libraries", [(LIMITER, PRELOAD), (PRELOAD, LIMITER)], ids=["1st", "2nd"])
def test_a_dlsym_that_passes_lookups_on_is_no_obstacle(
    tmp_path: Path, libraries: tuple[Path, Path]
) -> None:
    env = preloading(*libraries) | {"LIMITER_CHAINS": "1", "LIMITER_IS_OFF": "1"}
    _, trace = traced(tmp_path, PROGRAM, "address", "legacy", "upload", env=env)
    assert kinds(trace) == {("pageable-h2d", "staged")}


class TestFront:
    @pytest.mark.parametrize("stream", ["legacy", "per-thread"])
    @pytest.mark.parametrize("way", WAYS)
    def test_copies_are_tuned(self, tmp_path: Path, way: str, stream: str) -> None:
        command = PROGRAM, way, stream, *FORMS
        printed, trace = traced(tmp_path, *command, env=OVER_FRONT)
        assert printed == run(*command, env=OVER_FRONT).stdout
        assert kinds(trace) >= {("pageable-h2d", "staged"), ("pageable-d2h", "staged")}

    @needs_two_cpus
    @pytest.mark.parametrize(("env", "ours"), [({}, 1), ({"FRONT_HIDES": "cuMemFreeHost"}, 0)])
    def test_memory_is_copytunes_only_if_it_sees_the_free(
        self, tmp_path: Path, env: dict[str, str], ours: int
    ) -> None:
        command = PINNING, "address", "waits"
        env = OVER_FRONT | WITH_HELPERS | env
        printed, trace = traced(tmp_path, *command, env=env)
        assert printed == run(*command, env=env).stdout
        assert calls_by_strategy(trace, "host-alloc")["threads"] == ours

    def test_one_that_hides_its_functions_is_named(self) -> None:
        env = OVER_FRONT | {"FRONT_HIDES": "cu"}
        summary = tuned(PROGRAM, "address", "legacy", "upload", env=env).stderr
        assert summary == "copytune: no CUDA call was seen: " + reason(FRONT)
