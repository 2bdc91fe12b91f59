# SPDX-License-Identifier: Apache-2.0
"""The program of `copytune run` is the process that was started, and is still reported on."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest
from copying import staged
from running import UPLOAD, kinds, preloading, read_trace, tuned
from support import COPYTUNE, run, write_policy

STAGED = {("pageable-h2d", "staged")}
STAGED_ROW = "host-to-device, pageable  staged"
COPY = shlex.join(map(str, UPLOAD)) + " >/dev/null"
NO_CUDA = "copytune: the program was not seen to use CUDA\n"
NAMESPACES = "unshare", "--map-root-user", "--ipc", "--pid", "--fork", "--mount-proc"

Process = subprocess.Popen[bytes]
Start = Callable[..., Process]


@pytest.fixture(autouse=True)
def trace(standin: object, policy_path: Path, tmp_path: Path) -> Path:
    write_policy(policy_path, staged())
    return tmp_path / "trace.csv"


@pytest.fixture
def start(trace: Path) -> Iterator[Start]:
    """Starts a traced program in a process group of its own, with pipes unless told otherwise."""
    processes = []

    def start(*command: object, before: tuple[str, ...] = (), **options: Any) -> Process:
        words = [str(it) for it in (*before, COPYTUNE, "run", "--trace", trace, *command)]
        options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | options
        env = {**os.environ, **preloading()}
        processes.append(subprocess.Popen(words, env=env, preexec_fn=os.setpgrp, **options))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def namespaces() -> tuple[str, ...]:
    if run(*NAMESPACES, "true", status=None).returncode:
        pytest.skip("namespaces cannot be made")
    return NAMESPACES


def python(code: str) -> tuple[str, ...]:
    return sys.executable, "-c", "import ctypes, os, signal, sys, threading, time\n" + code


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def read_to_end(fd: int) -> bytes:
    """Fails, rather than hangs, if a writer stays."""
    return run("cat", stdin=fd, timeout=30).stdout.encode()


def has_segment(creator: int | None) -> bool:
    rows = [it.split() for it in Path("/proc/sysvipc/shm").read_text().splitlines()]
    return any(row[4] == str(creator) for row in rows)


def reporter_of(trace: Path) -> int | None:
    found = run("pgrep", "--full", f"run --trace {trace}", status=None).stdout
    return int(found) if found else None


def test_the_pid_parent_group_and_session_are_the_same(start: Start) -> None:
    process = start(*python("print(os.getpid(), os.getppid(), os.getpgrp(), os.getsid(0))"))
    seen = [int(it) for it in process.communicate()[0].split()]
    assert seen == [process.pid, os.getpid(), process.pid, os.getsid(0)]


@pytest.mark.parametrize("closed", [(), (0,), (2,), (0, 2)])
def test_signals_and_descriptors_are_the_same(trace: Path, closed: tuple[int, ...]) -> None:
    def prepare() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, signal.SIGUSR1})
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.kill(os.getpid(), signal.SIGUSR1)
        for fd in closed:
            os.close(fd)

    signals = "grep", "-E", "^(Sig|Shd)(Pnd|Blk|Ign)", "/proc/self/status"
    for look in signals, ("ls", "/proc/self/fd"):
        plain = run(*look, preexec_fn=prepare).stdout
        assert tuned("--trace", trace, *look, preexec_fn=prepare).stdout == plain
        trace.unlink()


def test_a_signal_to_the_group_arrives_once(start: Start) -> None:
    # Real-time signals queue, so a second one would not merge with the first.
    process = start(
        *python(
            "signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGRTMIN}); print(flush=True)\n"
            "signal.sigwait({signal.SIGRTMIN}); print(signal.sigtimedwait({signal.SIGRTMIN}, 0.2))"
        )
    )
    process.stdout.readline()
    os.killpg(process.pid, signal.SIGRTMIN)
    assert process.communicate() == (b"None\n", NO_CUDA.encode())


def test_the_program_stops_and_continues(start: Start, trace: Path) -> None:
    process = start("sh", "-c", f"echo; read line; {COPY}")
    process.stdout.readline()
    process.send_signal(signal.SIGTSTP)
    assert os.WSTOPSIG(os.waitpid(process.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
    assert "(sh) T" in Path(f"/proc/{process.pid}/stat").read_text()
    process.send_signal(signal.SIGCONT)
    process.communicate(b"\n")
    assert kinds(trace) == STAGED


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_program_is_reported_and_leaves_nothing(
    start: Start, trace: Path, send: Callable[[int, int], None], number: int
) -> None:
    process = start("sh", "-c", f"{COPY}; echo; read line")
    process.stdout.readline()
    assert has_segment(reporter := reporter_of(trace))
    send(process.pid, number)
    assert STAGED_ROW.encode() in read_to_end(process.stderr.fileno())
    assert process.wait() == -number
    assert kinds(trace) == STAGED
    eventually(lambda: not has_segment(reporter) and not reporter_of(trace))


@pytest.mark.parametrize(
    "program",
    [UPLOAD, ("sh", "-c", f"{COPY}; exit"), python(f"os.system({COPY!r}); os._exit(0)")],
    ids=["exit", "shell", "_exit"],
)
def test_the_report_is_there_when_the_wait_returns(
    start: Start, trace: Path, tmp_path: Path, program: tuple[str, ...]
) -> None:
    with (log := tmp_path / "log").open("w") as file:
        assert start(*program, stdout=file, stderr=file).wait() == 0
    assert kinds(trace) == STAGED
    assert log.read_text().startswith(run(*program).stdout + "copytune: ")


@pytest.mark.parametrize("kind", ["pipe", "socket"])
@pytest.mark.parametrize("name", ["stdout", "stderr", "another"])
def test_a_reader_sees_the_program_close(start: Start, trace: Path, name: str, kind: str) -> None:
    ours, its = os.pipe() if kind == "pipe" else (it.detach() for it in socket.socketpair())
    options = {"pass_fds": [its]} if name == "another" else {name: its}
    fd = {"stdout": 1, "stderr": 2}.get(name, its)
    process = start(*python(f"os.close({fd}); input()"), **options)
    os.close(its)
    assert read_to_end(ours) == b""
    os.close(ours)
    process.communicate(b"\n")
    assert process.returncode == 0
    assert trace.exists()


def test_a_reader_that_stays_gets_the_summary(start: Start) -> None:
    process = start("sh", "-c", "exec 2>/dev/null; read line; exit 0")
    assert read_to_end(process.stderr.fileno()) == b""
    process.stdin.close()
    assert process.wait() == 0
    assert process.stderr.read() == NO_CUDA.encode()


def test_standard_error_that_was_moved_is_still_open() -> None:
    script = "exec 3>&2 2>/dev/null; sleep 0.2; kill -KILL $$"
    assert tuned("sh", "-c", script, status=-signal.SIGKILL).stderr == NO_CUDA


def test_a_daemon_holds_nothing_up(start: Start, trace: Path) -> None:
    process = start("sh", "-c", f"{COPY}; exec 3<&0; setsid cat <&3 >/dev/null 2>&1 &")
    assert b"staged" in read_to_end(process.stderr.fileno())
    assert process.wait() == 0
    eventually(lambda: not reporter_of(trace))


@pytest.mark.parametrize(
    "code",
    [
        "os.fork() or sys.exit(); os.wait(); os.fork() or os._exit(0); os.wait(); later()",
        "threading.Thread(target=later).start(); ctypes.CDLL(None).pthread_exit(None)",
        "threading.Thread(target=later).start(); time.sleep(60)",
    ],
    ids=["children exit", "the main thread exits", "another thread calls exec"],
)
def test_the_report_waits_for_the_end(trace: Path, code: str) -> None:
    later = f"def later(): time.sleep(0.2); os.execlp('sh', 'sh', '-c', {'sleep 0.1; ' + COPY!r})\n"
    assert STAGED_ROW in tuned("--trace", trace, *python(later + code)).stderr
    assert kinds(trace) == STAGED


def test_a_program_without_the_library_is_reported(trace: Path) -> None:
    tuned("--trace", trace, "sh", "-c", f"{COPY}; exec env -i /bin/sh -c 'exit 3'", status=3)
    assert kinds(trace) == STAGED


@pytest.mark.parametrize("role", ["ordinary", "subreaper", "init"])
def test_the_program_has_no_strange_child(
    start: Start, trace: Path, request: pytest.FixtureRequest, role: str
) -> None:
    before = ()
    if role == "subreaper":
        before = python("ctypes.CDLL(None).prctl(36, 1); os.execv(sys.argv[1], sys.argv[1:])")
    elif role == "init":
        before = request.getfixturevalue("namespaces")
    code = f"os.system({COPY!r})\ntry: os.wait()\nexcept ChildProcessError: print(os.getpid() == 1)"
    process = start(*python(code), before=before)
    assert process.wait(30) == 0
    assert kinds(trace) == STAGED
    assert process.communicate()[0] == f"{role == 'init'}\n".encode()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_the_program_ends_whatever_befalls_the_reporter(
    start: Start, trace: Path, number: int
) -> None:
    process = start("sh", "-c", "echo; read line; exit 3")
    process.stdout.readline()
    os.kill(reporter := reporter_of(trace), number)
    process.stdin.close()
    assert process.wait(30) == 3
    assert trace.exists() == (number == signal.SIGTERM)
    if number == signal.SIGSTOP:
        os.kill(reporter, signal.SIGCONT)
        eventually(trace.exists)


def test_only_the_program_goes_by_its_name(start: Start, tmp_path: Path) -> None:
    process = start("sh", "-c", "echo; read line", name := f"{tmp_path}/job")
    process.stdout.readline()
    assert run("pgrep", "--full", name).stdout == f"{process.pid}\n"


@pytest.mark.parametrize("between", [(), ("sh", "-c", '"$@"; exit', "sh")])
def test_nested_runs_each_count(trace: Path, tmp_path: Path, between: tuple[str, ...]) -> None:
    inner = tmp_path / "inner.csv"
    tuned("--trace", trace, *between, COPYTUNE, "run", "--observe", "--trace", inner, *UPLOAD)
    assert kinds(trace) == STAGED
    assert read_trace(trace) == read_trace(inner)


def test_a_program_that_is_not_found_is_not_reported(trace: Path) -> None:
    assert tuned("--trace", trace, "no-such-program", status=127).stderr.count("\n") == 1
    assert not trace.exists()


@pytest.mark.parametrize("value", ["", "/tmp/counts", "0.1 2.3 -4.5 6.7 8.9 10", "9" * 30 + ".1"])
def test_a_variable_from_elsewhere_is_ignored(trace: Path, value: str) -> None:
    tuned("--trace", trace, *UPLOAD, env={"COPYTUNE_TALLY": value})
    assert kinds(trace) == STAGED


def test_with_no_shared_memory_the_program_runs_unless_a_trace_is_wanted(
    trace: Path, namespaces: tuple[str, ...]
) -> None:
    script = 'echo 0 >/proc/sys/kernel/shmmni || exit 77; exec "$@" echo ran'
    command = *namespaces, "sh", "-c", script, "sh", COPYTUNE, "run"
    result = run(*command, env=preloading(), status=None)
    if result.returncode == 77:
        pytest.skip("the limit cannot be set")
    assert result.stdout == "ran\n"
    assert "cannot count the copies" in result.stderr
    assert run(*command, "--trace", trace, env=preloading(), status=71).stdout == ""


def test_a_thread_that_crashes_during_the_wait_does_not_change_the_status(start: Start) -> None:
    code = """
segment = os.environ["COPYTUNE_TALLY"].split(".")[0]
rows = (line.split() for line in open("/proc/sysvipc/shm"))
reporter = next(int(row[4]) for row in rows if row[1] == segment)
os.kill(reporter, signal.SIGSTOP)
print(reporter, flush=True)
threading.Timer(0.5, ctypes.string_at, [1]).start()
ctypes.CDLL(None)._exit(7)
"""
    process = start(*python(code))
    reporter = int(process.stdout.readline())
    try:
        assert process.wait(timeout=30) == 7
    finally:
        os.kill(reporter, signal.SIGCONT)
