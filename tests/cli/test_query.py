# SPDX-License-Identifier: Apache-2.0
"""copytune query"""

import re

import pytest
from copying import STRIDED_TIMES, timed
from support import copytune, needs_kernels, standin_uuid
from views import COARSE, HOSTILE_NAMES, entry, write_policy

RECORDED_UUID = "GPU-00000000-0000-0000-0000-000000000001"


@pytest.fixture(autouse=True)
def no_gpu(standin):
    standin.play(init_error=100)


def query(*more, route="d2d", count=1, size="150K", **options):
    return copytune("query", "--route", route, "--count", count, "--bytes", size, *more, **options)


def answer(*more, **options):
    result = query(*more, **options)
    assert result.stderr == ""
    return result.stdout


@pytest.mark.parametrize(
    ("route", "count", "size", "more", "strategy"),
    [
        ("d2d", 1, 188416, [], "overlap"),
        ("d2d", 1, 188417, [], "batch"),
        ("d2d", 3, "300 kib", [], "overlap"),
        ("d2d", 4, "8K", [], "overlap"),
        ("d2d", 4, 8193, [], "kernel"),
        ("d2d", 10**9, "1M", [], "kernel"),
        ("d2d", 10**15, "1G", [], "batch"),
        ("d2d", 4, "1M", ["--flags-only"], "batch"),
        ("d2d", 4, "1G", ["--goal", "busy"], "overlap"),
        ("h2d", 4, "129K", [], "batch"),
        ("pageable-d2h", 1, "1M", [], "loop"),
    ],
)
def test_prints_the_strategy_alone(policy_path, route, count, size, more, strategy):
    write_policy(policy_path, entry())
    assert answer(*more, route=route, count=count, size=size) == strategy + "\n"


def test_without_entries_a_threshold_or_the_fixed_rule_decides(policy_path):
    assert answer(size=131072) + answer(size=131073) == "overlap\nbatch\n"
    policy_path.write_text("threshold: 256KiB\n")
    assert answer(count=9, size="256K") == "overlap\n"
    assert answer(env={"COPYTUNE_THRESHOLD": "never"}) == "batch\n"


def test_the_policys_goal_is_the_default(policy_path):
    write_policy(policy_path, entry(), configured={"goal": "busy"})
    assert answer(size="1G") + answer("--goal", "latency", size="1G") == "overlap\nbatch\n"


def test_with_no_gpu_the_newest_cuda_version_answers(policy_path):
    write_policy(policy_path, entry(cuda="13.2"), entry(cuda="13.1", threshold="4KiB"))
    for gpu in ([], ["--gpu", standin_uuid(0).upper()]):
        assert answer(*gpu) == "overlap\n"
        assert answer(*gpu, "--cuda", "13.1", size="8K") == "batch\n"


@pytest.mark.parametrize("gpus", [2, 40])
def test_with_no_gpu_several_entries_need_a_choice(policy_path, gpus):
    write_policy(policy_path, *map(entry, range(gpus)), entry(cuda="13.1"))
    message = query(status=64).stderr
    assert [message.count(standin_uuid(index)) for index in (0, 1)] == [1, 1]
    assert answer("--gpu", standin_uuid(1)) == "overlap\n"
    assert answer("--gpu", standin_uuid(99)) == "batch\n"


def test_a_present_gpu_is_found_by_ordinal_or_uuid(policy_path, standin):
    standin.play(gpus=2)
    write_policy(policy_path, entry(0), entry(1, threshold="4KiB"))
    assert answer() == "overlap\n"
    assert answer("--gpu", 1) == answer("--gpu", standin_uuid(1)) == "batch\n"
    assert answer(env={"CUDA_VISIBLE_DEVICES": "1,0"}) == "batch\n"
    assert "no GPU 2" in query("--gpu", 2, status=69).stderr


def test_the_present_driver_gives_the_cuda_version(policy_path, standin):
    standin.play(cuda=13010)
    write_policy(policy_path, entry(0), entry(5))
    assert answer() == answer("--gpu", standin_uuid(5)) == "batch\n"
    assert answer("--cuda", "13.2") == "overlap\n"


def test_a_like_gpu_stands_in(policy_path, standin):
    standin.play()
    write_policy(policy_path, entry(7))
    text = answer("--explain")
    assert text.startswith("overlap\n")
    assert "stands in for GPU ffff:41:00.0" in text


@pytest.mark.parametrize(
    ("more", "shape", "status", "word"),
    [
        ([], {"route": "d2x"}, 64, "--route"),
        ([], {"count": 0}, 64, "--count"),
        ([], {"count": -1}, 64, "--count"),
        ([], {"size": 0}, 64, "--bytes"),
        ([], {"size": "12 parsecs"}, 64, "--bytes"),
        (["--goal", "speed"], {}, 64, "--goal"),
        (["--cuda", "new"], {}, 64, "--cuda"),
        (["--gpu", "GPU-1234"], {}, 64, "--gpu"),
        (["--samples", COARSE], {}, 64, "--explain"),
        (["--gpu", "0"], {}, 69, "no GPU"),
        (["--policy", "/nonexistent.yaml"], {}, 66, "nonexistent"),
        (["--explain", "--samples", "/nonexistent.csv"], {}, 66, "nonexistent"),
    ],
)
def test_bad_questions_get_no_answer(more, shape, status, word):
    result = query(*more, **shape, status=status)
    assert word in result.stderr
    assert result.stdout == ""


def test_a_missing_option_is_named():
    assert "--count" in copytune("query", "--route", "d2d", "--bytes", 1, status=64).stderr


@pytest.mark.parametrize(
    ("more", "shape", "phrases"),
    [
        ([], {}, ["184 KiB, measured", "up to 184 KiB", "7.10 us", "days ago"]),
        ([], {"count": 9}, ["above 8 KiB up to 16 MiB, in the row from 4 copies"]),
        (["--flags-only"], {"count": 9}, ["'flag' ranges", "kernel measured best"]),
        ([], {"route": "h2d"}, ["the fixed rule", "above 128 KiB"]),
        ([], {"route": "pageable-d2h"}, ['"may block"', "of any size"]),
        ([], {"count": 2, "env": {"COPYTUNE_THRESHOLD": "1M"}}, ["1 MiB, set by COPYTUNE_"]),
        (["--cuda", "12.9"], {}, ["none for GPU-", "under CUDA 12.9"]),
    ],
)
def test_explain_gives_the_answer_then_the_rule(policy_path, more, shape, phrases):
    write_policy(policy_path, entry())
    text = answer("--explain", *more, **shape)
    assert text.startswith(answer(*more, **shape))
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize(
    ("more", "shape", "strategy", "reason"),
    [
        ([], {}, "overlap", "the measured threshold"),
        ([], {"count": 9}, "kernel", "the entry's 'best' ranges"),
        (["--flags-only"], {"count": 9}, "overlap", "the entry's 'flag' ranges"),
        ([], {"route": "h2d"}, "batch", "the fixed rule"),
        ([], {"env": {"COPYTUNE_THRESHOLD": "1K"}}, "batch", "the set threshold"),
        ([], {"size": 500_004}, "kernel", "the rule for a single unaligned copy"),
        (["--form", "strided"], {"count": 9}, "loop", "no strided times were measured"),
    ],
)
def test_explain_prints_the_librarys_reason(policy_path, more, shape, strategy, reason):
    write_policy(policy_path, entry(unaligned_from_bytes=500_000))
    lines = answer("--explain", *more, **shape).splitlines()
    assert lines[0] == strategy
    assert f"  rule       {reason}" in lines


def test_a_single_pinned_copy_keeps_off_the_kernel_as_in_the_library(policy_path):
    write_policy(policy_path, entry(best={"h2d": {"latency": {"1": "kernel"}}}))
    assert answer(route="h2d", count=2) == "kernel\n"
    text = answer("--explain", route="h2d")
    assert text.startswith("batch\n")
    assert "batch for copies above 128 KiB" in text
    assert "the rule for a single pinned copy rules it out" in text


@pytest.mark.parametrize(
    ("more", "shape", "line"),
    [
        ([], {"size": "16MiB"}, r"compute: .*overlap once copies wait 1[5-7]\d us"),
        ([], {"size": "16MiB"}, "transfers: still batch"),
        ([], {"size": "4KiB"}, "compute: still overlap"),
        ([], {"size": "4KiB"}, r"transfers: \w+ once copies wait [\d.]+ us for the copy engine"),
        (["--goal", "busy"], {"size": "1MiB"}, "nothing: batch, once copies are seen not to wait"),
        (["--goal", "latency"], {}, "other work: no change, since the goal is named"),
    ],
)
def test_explain_says_how_other_work_changes_the_answer(policy_path, more, shape, line):
    write_policy(policy_path, timed())
    assert re.search("beside +" + line, answer("--explain", *more, **shape))


def recorded_row(count, size_bytes, column):
    rows = [line.split(",") for line in COARSE.read_text().splitlines()]
    return [float(row[column]) for row in rows if row[:3] == ["d2d", str(count), str(size_bytes)]]


def explained_rows(text):
    rows = [line.split() for line in text.splitlines() if " x " in line]
    return {" ".join(row[:4]): [float(time) for time in row[4:]] for row in rows}


@pytest.mark.parametrize(("goal", "column"), [("latency", 5), ("throughput", 7)])
def test_explain_shows_the_neighbouring_times(policy_path, goal, column):
    write_policy(policy_path, entry(uuid=RECORDED_UUID))
    rows = explained_rows(answer("--explain", "--samples", COARSE, "--goal", goal))
    assert rows == {
        "1 x 128 KiB": pytest.approx(recorded_row(1, 131072, column), rel=0.006),
        "1 x 256 KiB": pytest.approx(recorded_row(1, 262144, column), rel=0.006),
    }


def test_explain_finds_the_samples_beside_the_policy(policy_path):
    write_policy(policy_path, entry(uuid=RECORDED_UUID))
    kept = policy_path.parent / "samples" / f"{RECORDED_UUID}-cuda-13.2.csv"
    kept.parent.mkdir()
    kept.write_text(COARSE.read_text())
    assert list(explained_rows(answer("--explain", size="4K"))) == ["1 x 4 KiB"]
    assert len(explained_rows(answer("--explain", count=3))) == 4
    assert len(explained_rows(answer("--explain", count=10**6, size="1G"))) == 1
    assert "the copy engine" in answer("--explain", "--goal", "busy")

    kept.write_text("torn")
    result = query("--explain")
    assert "the copy engine" in result.stdout
    assert kept.name in result.stderr


@needs_kernels
def test_explain_uses_what_a_probe_kept(standin):
    standin.play()
    standin.probe()
    assert explained_rows(answer("--explain"))


def test_explain_refuses_another_gpus_samples(policy_path):
    write_policy(policy_path, entry())
    assert standin_uuid(0) in query("--explain", "--samples", COARSE, status=65).stderr


@pytest.mark.parametrize("name", HOSTILE_NAMES)
def test_a_name_stays_text(policy_path, name):
    write_policy(policy_path, entry(name=name + "\x1b[2J\nx"))
    text = answer("--explain")
    assert f"{name}?[2J?x, GPU-" in text


class TestOtherForms:
    def test_strided_copies_go_by_their_own_times(self, policy_path):
        write_policy(policy_path, entry(**STRIDED_TIMES))
        for route, form, rows, width, strategy in (
            ("h2d", "strided", 100, 4, "loop"),
            ("h2d", "strided", 10**5, 4, "kernel"),
            ("h2d", "strided", 10**5, "4K", "loop"),
            ("h2d", "host-strided", 10**5, 4, "loop"),
            ("d2d", "strided", 100, 4, "kernel"),
        ):
            assert answer("--form", form, route=route, count=rows, size=width) == strategy + "\n"
        said = answer("--form", "strided", "--explain", route="h2d", count=10**5, size=4)
        assert "  rule       the entry's strided times\n" in said
        assert "  times      loop 158 us, kernel 20.0 us\n" in said
        assert "compute: loop once copies wait" in said

    def test_with_no_times_it_is_the_drivers_call(self):
        assert "the driver's 2D call" in answer("--form", "strided", "--explain", count=9)

    @pytest.mark.parametrize("more", [["flat"], ["host-strided"], ["strided", "--flags-only"]])
    def test_a_form_that_cannot_be(self, more):
        assert query("--form", *more, status=64).stderr

    def test_a_large_unaligned_copy_gets_the_kernel(self, policy_path):
        write_policy(policy_path, entry(unaligned_from_bytes=500_000))
        picks = [answer(size=size).strip() for size in (499_999, 500_000, 500_004)]
        assert picks == ["batch", "batch", "kernel"]
        assert "not aligned to 16 bytes" in answer("--explain", size=500_004)
        assert answer("--flags-only", size=500_004) == "batch\n"
