# SPDX-License-Identifier: Apache-2.0
"""What `copytune run` says of a program's copies, and the report on it."""

import re
import shlex
import signal

import pytest
from copying import SIZES, Batch, always, staged, submit
from running import PRELOAD, UPLOAD, UPLOAD_BYTES, preloading, read_trace, table, tuned
from support import (
    COPYTUNE,
    MIB,
    RECORDINGS,
    WITH_HELPERS,
    copytune,
    emulated,
    needs_two_cpus,
    run,
    write_policy,
)

TRACE = """# trace: 1
# observed: false
route,asked,strategy,up_to_bytes,calls,copies,bytes,host_ns,saved_ns
pageable-h2d,loop,staged,8388608,1200,1200,7549747200,250000000,600000000
d2d,batch,kernel,4096,10,640,2621440,90000,-1500
other,loop,loop,8,3000,3000,24000,6000000,
"""
STAGED = "host-to-device, pageable", "staged"
HOST_ROWS = """host-alloc,driver,threads,1073741824,2,0,2147483648,90000000,
host-register,driver,driver,4096,1,0,4096,1000000,
memcpy,libc,threads,16777216,5,5,83886080,4000000,
pread,libc,libc,1048576,2,2,2097152,3000000,
"""


@pytest.fixture
def trace(standin, policy_path, tmp_path):
    write_policy(policy_path, staged())
    return tmp_path / "trace.csv"


def test_children_add_up_and_a_killed_one_loses_nothing(trace):
    upload = shlex.join(map(str, UPLOAD))
    script = f"{upload} upload; {upload} death; exec {upload} death"
    result = tuned("--trace", trace, "sh", "-c", script, status=-signal.SIGKILL)
    assert table(result.stderr) == {STAGED: 4}
    (row,) = read_trace(trace)
    assert row.pop("host_ns") >= row.pop("moving_ns") > 0
    assert row.pop("saved_ns") > 0
    assert list(row.values()) == ["pageable-h2d", "loop", "staged", 8 << 20, 4, 4, 4 * UPLOAD_BYTES]


def test_cuda_with_no_copies_is_said(trace):
    assert "used CUDA, but made no copy" in tuned(*UPLOAD[:-1]).stderr


def test_nothing_is_left_in_the_temporary_folder(trace, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    assert table(tuned(*UPLOAD, env={"TMPDIR": folder}).stderr)
    assert list(folder.iterdir()) == []


def test_a_trace_that_cannot_be_written_is_refused_at_once(trace, tmp_path):
    assert tuned("--trace", tmp_path, "echo", "ran", status=73).stdout == ""


def test_a_summary_with_the_bare_library(trace, tmp_path):
    assert run(*UPLOAD, env=preloading(PRELOAD)).stderr == ""
    result = run(*UPLOAD, env={**preloading(PRELOAD), "COPYTUNE_SUMMARY": 1})
    assert table(result.stderr)[STAGED] == 1
    assert re.match(r"copytune: [\d.]+ m?s wall time, .* about .* saved\n", result.stderr)
    run(*UPLOAD, "fork", env={**preloading(PRELOAD), "COPYTUNE_SUMMARY": "kept"}, cwd=tmp_path)
    (path,) = (tmp_path / "kept").iterdir()
    assert [row["calls"] for row in read_trace(path)] == [21]


def test_a_summary_for_a_program_that_links_the_library(start_client, policy_path):
    write_policy(policy_path, always("loop"))
    client = start_client(COPYTUNE_SUMMARY="1")
    client.start_cuda()
    client.enter(0)
    assert submit(client.stream(), Batch(client, SIZES, "h2d")) == 0
    assert table(client.close()) == {("host-to-device, pinned", "loop"): 1}


@pytest.fixture
def start_tuned_client(start_client, trace, monkeypatch):
    """Starts a client, with a context, under `copytune run` with these options."""

    def start(*options):
        command = *emulated(COPYTUNE), "run", "--trace", trace, *options
        monkeypatch.setattr("client.emulated", lambda program: [*command, *emulated(program)])
        client = start_client(**preloading(), **WITH_HELPERS)
        client.start_cuda()
        client.enter(0)
        return client

    return start


@needs_two_cpus
def test_host_calls_have_rows_of_their_own(start_tuned_client, trace, policy_path, tmp_path):
    write_policy(policy_path, always("loop", host_threads={"pin": "4MiB 2", "memcpy": "4MiB 2"}))
    (tmp_path / "data").write_bytes(bytes(4 * MIB))
    client = start_tuned_client("--observe")
    file = client.call("open", tmp_path / "data", 0)
    for size in 3 * MIB, 4 * MIB:
        pinned, pageable = client.make("cuMemHostAlloc", size, 0), client.pageable(size)
        client.word("memcpy", pinned, pageable, size)
        assert client.word("pread", file, pinned, size, 0) == size
        client.cuda("cuMemHostRegister_v2", client.pageable(size), size, 0)
    client.word("memset", pageable, 1, size)
    client.cuda("cuMemHostRegister_v2", pageable, size, 0)  # its pages leave nothing to gain
    summary = client.close()
    rows = [
        (it["route"], it["asked"], it["strategy"], it["bytes"] // MIB) for it in read_trace(trace)
    ]
    assert rows == [
        ("host-alloc", "driver", "driver", 3),
        ("host-alloc", "driver", "threads", 4),
        ("host-register", "driver", "driver", 3 + 4),
        ("host-register", "driver", "threads", 4),
        ("memcpy", "libc", "libc", 3),
        ("memcpy", "libc", "threads", 4),
        ("pread", "libc", "libc", 3),
        ("pread", "libc", "threads", 4),
    ]
    calls = table(summary)
    assert len(calls) == 8
    assert calls["pinning, cudaHostAlloc", "threads"] == calls["filling pinned, pread", "libc"] == 1


def draw(folder, *texts, encoding="utf-8", status=0):
    paths = [folder / f"{i}.csv" for i in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode(encoding))
    result = copytune("report", *paths, "--output", folder / "page.html", status=status)
    return result.stderr if status else (folder / "page.html").read_text()


def test_the_report_draws_a_bar_for_each_route_and_size(tmp_path):
    page = draw(tmp_path, TRACE)
    assert "<b>256 ms</b> in 4210 calls" in page
    assert "tuning saved <b>600 ms</b>" in page
    bars = re.findall(
        r">up to ([^<]+)</text><rect [^>]* width='([\d.]+)'[^>]*><[^>]*>([^<]+)", page
    )
    assert {size: label for size, _, label in bars} == {
        "8 B": "6.00 ms in 3000 calls (driver)",
        "4 KiB": "0.09 ms in 10 calls (kernel)",
        "8 MiB": "250 ms in 1200 calls (staged)",
    }
    widths = {size: float(width) for size, width, _ in bars}
    assert widths["8 MiB"] / widths["8 B"] == pytest.approx(250 / 6, rel=0.02)
    assert "would save" in draw(tmp_path, TRACE.replace("false", "true"))


def test_the_report_keeps_host_calls_out_of_the_sum_of_copies(tmp_path):
    page = draw(tmp_path, TRACE + HOST_ROWS)
    assert "<b>256 ms</b> in 4210 calls" in page
    assert "<b>98.0 ms</b> in 10 calls that pinned or filled host memory" in page
    assert (
        "<td>host-alloc</td><td>threads</td><td>2</td><td>2 GiB</td><td>90.0 ms</td><td>23.9<"
        in page
    )
    for label in "2 calls (threads)", "1 call (driver)", "5 calls (threads)", "2 calls (libc)":
        assert label in page
    assert "host memory" not in draw(tmp_path, TRACE)


def test_the_report_reads_what_run_wrote(trace, tmp_path):
    tuned("--trace", trace, *UPLOAD)
    page = draw(tmp_path, trace.read_text())
    assert "1 call (staged)" in page and "The wall time was" in page
    # An earlier release wrote fewer columns, and no wall time.
    page = draw(tmp_path, TRACE + trace.read_text() + TRACE)
    assert "3 runs" in page and "in 8421 calls" in page and "wall time" not in page


def test_traces_add_up_whether_joined_or_apart(tmp_path):
    page = draw(tmp_path, TRACE, TRACE)
    assert "in 8420 calls" in page
    assert draw(tmp_path, TRACE + TRACE) == page


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TRACE.replace("\n", "\r\n"), "utf-8-sig"),
        (TRACE.replace(",", "\t"), "utf-16"),
        (TRACE.replace(",", ";").replace(";1200;", ";1.200;"), "utf-8"),
        (TRACE.replace(",3000,", ',"3,000",').replace("false", "false,,,,") + ",,,,\n", "utf-8"),
        ("My job\n\n" + TRACE.upper().rstrip(), "utf-8"),
        (TRACE.replace("up_to_bytes", "Up To Bytes").replace("host_ns", "Host NS"), "utf-8"),
        (TRACE.replace("8388608", "8.38861E+06").replace("7549747200", "7.54975E+09"), "utf-8"),
        (
            TRACE.replace(",", ";").replace("8388608", "8,39E+06").replace("-1500", "-1,5E+03"),
            "utf-8",
        ),
        (TRACE.replace(",3000,", ',"3,000.00",'), "utf-8"),
    ],
)
def test_a_trace_as_a_spreadsheet_saves_it(tmp_path, text, encoding):
    assert draw(tmp_path, text, encoding=encoding) == draw(tmp_path, TRACE)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("trace: 1", "trace: 2", "upgrade"),
        ("calls,", "", "no column 'calls'"),
        (",640,", ",many,", "0.csv: line 5: copies: 'many'"),
        (",640,", ",-640,", "not a count"),
        (",640,", ",1E+30,", "not a count"),
        (",640,", ",####,", "not a count"),
        ("d2d", "sideways", "sideways"),
        ("d2d", "memcpy", "use one of libc, threads"),
        ("kernel", "threads", "unknown strategy 'threads'"),
        (",4096,", ",4000,", "power of two"),
    ],
)
def test_a_damaged_trace_is_named(tmp_path, old, new, message):
    assert message in draw(tmp_path, TRACE.replace(old, new), status=65)


def test_samples_are_not_taken_for_a_trace(tmp_path):
    samples = (RECORDINGS / "h100-cuda-13.2.csv").read_text()
    assert "it is not a trace" in draw(tmp_path, TRACE, samples, status=65)
