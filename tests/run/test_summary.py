# SPDX-License-Identifier: Apache-2.0
"""The estimates and ranks in the summary of `copytune run`, and ranks that share a trace."""

import os
import re
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest
from client import Client
from copying import always, staged
from daemon.process import wait_for
from running import UPLOAD, UPLOAD_BYTES, preloading, read_trace, table, tuned
from support import (
    COPYTUNE,
    MIB,
    WITH_HELPERS,
    Standin,
    emulated,
    needs_two_cpus,
    write_policy,
)

Start = Callable[..., Client]
SIZE = 8 * MIB

# The stand-in moves pageable memory at 12 GB/s, over a link of 52.
RATES = {"plain_gb_s": "upload 12, download 12, new_pages 2, huge_pages 2"}


@pytest.fixture(autouse=True)
def trace(standin: Standin, policy_path: Path, tmp_path: Path) -> Path:
    write_policy(policy_path, {**staged("1KiB 2 x 1MiB"), **RATES})
    return tmp_path / "trace.csv"


@pytest.fixture
def start(start_client: Any, trace: Path, monkeypatch: pytest.MonkeyPatch) -> Start:
    """Starts a client, with a context, under `copytune run` with these options."""

    def start(*options: str, **env: str) -> Client:
        command = *emulated(COPYTUNE), "run", "--trace", trace, *options
        monkeypatch.setattr("client.emulated", lambda program: [*command, *emulated(program)])
        client = start_client(**{**preloading(), **WITH_HELPERS, **env})
        client.start_cuda()
        client.enter(0)
        return client

    return start


def test_a_policy_written_with_output_is_enough(
    standin: Standin, tmp_path: Path, trace: Path
) -> None:
    standin.configure(routes="pageable-h2d")
    standin.probe("--output", policy := tmp_path / "alone.yaml")
    summary = tuned("--trace", trace, *UPLOAD, env={"COPYTUNE_POLICY": policy}).stderr
    (row,) = read_trace(trace)
    assert row["saved_ns"] + row["moving_ns"] == pytest.approx(UPLOAD_BYTES / 12, rel=0.1)
    assert row["saved_ns"] > 0 and "typical host" not in summary


@needs_two_cpus
def test_the_built_in_policy_has_estimates(start: Start, trace: Path) -> None:

    client = start("--observe", COPYTUNE_POLICY="/dev/null/none")
    client.make("cuMemHostAlloc", 2 * SIZE, 0)
    client.cuda("cuMemcpyHtoD_v2", client.allocate("device", SIZE), client.pageable(SIZE), SIZE)
    summary = client.close()
    assert [row["saved_ns"] > 0 for row in read_trace(trace)] == [True, True]
    assert "typical host" in summary and " would be saved\n" in summary


def test_a_download_into_new_memory_saves_its_page_faults(start: Start, trace: Path) -> None:
    client = start()
    device, host = client.allocate("device", SIZE), client.pageable(SIZE)
    for _ in range(2):
        client.cuda("cuMemcpyDtoH_v2", host, device, SIZE)
    client.close()
    (row,) = read_trace(trace)
    driver_ns = 2 * SIZE / 12 + SIZE / 2
    assert row["saved_ns"] + row["moving_ns"] == pytest.approx(driver_ns, rel=0.02)


@pytest.mark.parametrize("options", [(), ("--observe",)], ids=str)
@pytest.mark.parametrize("size", [4, SIZE])
def test_waiting_for_a_kernel_is_not_moving_data(
    start: Start, trace: Path, options: tuple[str, ...], size: int
) -> None:
    client = start(*options)
    device, stream = client.allocate("device", size), client.stream()
    client.cuda("standin_compute", stream, 1, 500_000, 500_000)
    client.cuda("cuMemcpyDtoHAsync_v2", client.pageable(size), device, size, stream)
    client.close()
    (row,) = read_trace(trace)
    assert row["host_ns"] > 400e6 and row["moving_ns"] < 5e6 and abs(row["saved_ns"]) < 5e6


@needs_two_cpus
def test_observing_a_busy_host_promises_nothing(start: Start, trace: Path, tmp_path: Path) -> None:
    (loadavg := tmp_path / "loadavg").write_text("900.0 900.0 900.0 900/940 11206\n")
    client = start("--observe", STANDIN_LOADAVG=str(loadavg), STANDIN_SLOWDOWN="10000")
    client.cuda("cuMemcpyHtoD_v2", client.allocate("device", SIZE), client.pageable(SIZE), SIZE)
    summary = client.close()
    assert table(summary) == {("host-to-device, pageable", "driver"): 1}
    assert "nothing would be saved" in summary and "Next: Too few CPUs" in summary


@needs_two_cpus
@pytest.mark.parametrize(("size", "done_by"), [(32 * MIB, "driver"), (256 * MIB, "staged")])
def test_observing_a_long_copy_counts_cpus_that_become_idle(
    start: Start, standin: Standin, trace: Path, tmp_path: Path, size: int, done_by: str
) -> None:
    (loadavg := tmp_path / "loadavg").write_text("900.0 900.0 900.0 900/940 11206\n")
    standin.play(log=True, hang="copy", hang_until=(go_on := tmp_path / "go-on"))
    client = start("--observe", STANDIN_LOADAVG=str(loadavg), STANDIN_SLOWDOWN="1")
    arguments = client.allocate("device", size), client.pageable(size), size
    with ThreadPoolExecutor() as pool:
        copy = pool.submit(client.cuda, "cuMemcpyHtoD_v2", *arguments)
        try:
            wait_for(lambda: standin.calls("hang"))
            loadavg.write_text("0.2 0.2 0.2 1/940 11206\n")
        finally:
            go_on.touch()
        copy.result()
    assert table(client.close()) == {("host-to-device, pageable", done_by): 1}
    (row,) = read_trace(trace)
    assert (row["saved_ns"] > 0) == (done_by == "staged")


@pytest.mark.parametrize("options", [(), ("--kernel",)], ids=str)
def test_batches_that_the_kernel_would_speed_up(
    start: Start, policy_path: Path, options: tuple[str, ...]
) -> None:
    times = {"h2d": {"batch": "start 5, 1KiB 3", "kernel": "start 10, 1KiB 0.02"}}
    write_policy(policy_path, always("kernel", times=times))
    client = start(*options, STANDIN_SLOWDOWN="10000")
    count, size = 256, 1024
    device, pinned = (client.allocate(kind, 2 * count * size) for kind in ("device", "pinned"))
    dsts, srcs = (
        client.array(range(at, at + 2 * count * size, 2 * size)) for at in (device, pinned)
    )
    in_stream_order, first = client.array([1, 0, 0]), client.array([0])
    sizes = client.array([size] * count)
    arguments = dsts, srcs, sizes, count, in_stream_order, first, 1, client.stream()
    client.cuda("cuMemcpyBatchAsync_v2", *arguments)
    assert ("Next: 'copytune run --kernel' would save" in client.close()) == (not options)


@pytest.mark.parametrize(
    ("env", "start"),
    [
        ({"RANK": 3, "WORLD_SIZE": 8, "SLURM_PROCID": 0, "SLURM_NTASKS": 2}, "rank 3 of 8: "),
        ({"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 2}, "rank 0 of 2: "),
        ({"PMI_RANK": 1, "PMI_SIZE": 4}, "rank 1 of 4: "),
        ({"SLURM_PROCID": 5, "RANK": "captain"}, "rank 5: "),
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 1}, ""),
    ],
)
def test_the_summary_names_its_rank(env: dict[str, object], start: str) -> None:
    assert re.match(rf"copytune: {start}\d", tuned(*UPLOAD, env=env).stderr)


def calls_in(trace: Path) -> int:
    return sum(row["calls"] for row in read_trace(trace) if row["route"] != "route")


def test_runs_at_the_same_time_share_a_trace(start: Start, trace: Path) -> None:
    trace.write_text("from an earlier job\n")
    clients = [start() for _ in range(4)]
    for client in clients:
        client.make("cuMemHostAlloc", 4096, 0)
    with ThreadPoolExecutor(len(clients)) as pool:
        list(pool.map(Client.close, clients))
    assert calls_in(trace) == 4 and "earlier" not in trace.read_text()
    tuned("--trace", trace, *UPLOAD)
    assert calls_in(trace) == 1


def test_short_ranks_share_a_trace_until_one_comes_again(trace: Path) -> None:
    for rank, calls in (0, 1), (1, 2), (0, 1):
        tuned("--trace", trace, *UPLOAD, env={"RANK": rank})
        assert calls_in(trace) == calls


def test_the_name_of_a_trace_can_hold_the_host_and_the_pid(tmp_path: Path) -> None:
    pid = tuned("--trace", tmp_path / "%h-%p-%%p-5%.csv", "sh", "-c", "echo $$").stdout.strip()
    assert f"{socket.gethostname()}-{pid}-%p-5%.csv" in os.listdir(tmp_path)
