# SPDX-License-Identifier: Apache-2.0
"""A program cannot tell that its copies are tuned, however it reaches the driver."""

import pytest
from copying import always, staged
from running import INTERPOSER, PRELOAD, PROGRAM, UPLOAD, kinds, preloading, read_trace, traced
from support import needs_kernels, run, write_policy

WAYS = "linked", "dlsym", "address", "address_v2"
# Beyond the 2 MiB that an upload reads early. Every form is copied, so more would cost much time.
SIZE_KIB = 2560
STAGED = {("pageable-h2d", "staged"), ("pageable-d2h", "staged")}


@pytest.fixture
def compare(standin, policy_path, tmp_path):
    """Runs the program with and without, and returns what it printed and the trace."""

    def compare(entry, *arguments, options=(), **scenario):
        write_policy(policy_path, entry)
        standin.play(late=1, **scenario)
        plain = run(PROGRAM, *arguments).stdout
        standin.play(late=1, log=True, **scenario)
        printed, trace = traced(tmp_path, *options, PROGRAM, *arguments)
        assert printed == plain
        return plain, trace

    return compare


@pytest.mark.parametrize("stream", ["legacy", "per-thread"])
@pytest.mark.parametrize("way", WAYS)
def test_every_form_keeps_its_contract(compare, standin, way, stream):
    printed, trace = compare(staged(), way, stream, SIZE_KIB, "strictly", "refusals", "capture")
    assert kinds(trace) >= STAGED
    succeeded = sum(map(printed.count, ["result 0", "of nothing 0", "captured"]))
    assert sum(it["calls"] for it in read_trace(trace)) == succeeded
    used = {it["stream"] for it in standin.calls("loop", "batch", "overlap")}
    assert used - {"library"} == {"created", stream}


@pytest.mark.parametrize("stream", ["legacy", "per-thread"])
@pytest.mark.parametrize("way", WAYS)
def test_every_form_of_host_function_gets_its_arguments(compare, way, stream):
    printed, _ = compare(staged(), way, stream, "host_functions")
    assert printed.splitlines() == [
        "cuLaunchHostFunc, flags 0: result 0, 1 ran",
        "cuLaunchHostFunc, flags 1: result 0, 1 ran",
        "cuLaunchHostFunc_v2, flags 0: result 0, 1 ran",
        "cuLaunchHostFunc_v2, flags 1: result 0, 1 ran",
        "cuStreamAddCallback, flags 0: result 0, 1 ran",
        "cuStreamAddCallback, flags 1: result 1, 0 ran",
    ]


@pytest.mark.parametrize(
    "strategy", ["loop", "overlap", pytest.param("kernel", marks=needs_kernels)]
)
def test_every_strategy_keeps_the_contracts(compare, strategy):
    scenes = SIZE_KIB, "strictly", "refusals", "capture"
    _, trace = compare(always(strategy), "address", "legacy", *scenes, options=["--kernel"])
    assert any(row["strategy"] == strategy != row["asked"] for row in read_trace(trace))


@pytest.mark.parametrize("cuda", [12040, 12080, 13000])
def test_older_drivers(compare, cuda):
    entry = {**staged(), "cuda": f"{cuda // 1000}.{cuda % 1000 // 10}"}
    _, trace = compare(entry, "address_v2", "per-thread", SIZE_KIB, "forms", cuda=cuda)
    assert kinds(trace) >= STAGED


def test_observing_leaves_the_drivers_calls_as_they_were(compare, standin):
    arguments = "dlsym", "legacy", SIZE_KIB, "forms"
    _, trace = compare(staged(), *arguments, options=["--observe"])
    looked_at = "loop", "batch", "overlap", "kernel", "allocate", "module", "synchronize"
    observed = standin.calls(*looked_at)
    standin.play(late=1, log=True)
    run(PROGRAM, *arguments)
    assert observed == standin.calls(*looked_at)
    assert kinds(trace) >= STAGED


def test_repeats_are_passed_on_with_no_query_and_hide_no_other_kind(compare, standin):
    _, trace = compare(staged(), "linked", "legacy", "repeats")
    calls = {
        (it["route"], it["strategy"], it["up_to_bytes"]): it["calls"] for it in read_trace(trace)
    }
    assert calls == {
        ("h2d", "loop", 64): 1000,
        ("h2d", "loop", 8 << 20): 2,
        ("pageable-h2d", "staged", 8 << 20): 2,
    }
    assert 10 < len(standin.calls("pointer")) < 300


def test_a_page_s_type_is_soon_forgotten(compare):
    _, trace = compare(staged(), "linked", "legacy", "pinning", options=["--observe"])
    assert {it["route"]: it["calls"] for it in read_trace(trace)} == {"pageable-h2d": 2, "h2d": 1}


def test_a_fork_while_copies_run(compare):
    printed, trace = compare(staged(), "linked", "legacy", "fork")
    assert printed == "every child ended\n"
    assert [(it["strategy"], it["calls"]) for it in read_trace(trace)] == [("staged", 20)]


@needs_kernels
def test_the_kernel_is_loaded_as_the_context_is_made_and_only_if_it_would_run(compare, standin):
    compare(always("kernel"), *UPLOAD[1:])
    order = [it["call"] for it in standin.calls("context", "module", "synchronize")]
    assert order[:2] == ["context", "module"]
    assert order.count("module") == 1
    compare(always("batch"), *UPLOAD[1:])
    assert standin.calls("module") == []


@pytest.mark.parametrize("is_first", [True, False])
def test_another_preloaded_library_still_finds_what_comes_next(standin, policy_path, is_first):
    other = INTERPOSER
    write_policy(policy_path, staged())
    alone = run(*UPLOAD, env=preloading(other))
    both = run(*UPLOAD, env=preloading(*((other, PRELOAD) if is_first else (PRELOAD, other))))
    assert "interposed usleep\n" in alone.stderr
    assert "interposed cuMemcpy\n" in alone.stderr
    assert (both.stdout, both.stderr) == (alone.stdout, alone.stderr)


@needs_kernels
@pytest.mark.parametrize("entry", [staged(), always("kernel")], ids=["staged", "kernel"])
def test_2d_copies_with_gaps_are_tuned(compare, entry):
    _, trace = compare(entry, "linked", "legacy", SIZE_KIB, "forms")
    strided = [
        it for it in read_trace(trace) if it["asked"] == "loop" and it["copies"] > it["calls"]
    ]
    assert {it["strategy"] for it in strided} >= {"staged" if "staging" in entry else "kernel"}
