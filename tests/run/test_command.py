# SPDX-License-Identifier: Apache-2.0
"""`copytune run` as a command: it stays out of the program's way."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from copying import staged
from running import PRELOAD, UPLOAD, WRAPPERS, kinds, preloading, tuned
from support import BUILD, COPYTUNE, SANITIZED, run, write_policy

# With --quiet there is no reporter.
both_ways = pytest.mark.parametrize("options", [[], ["--quiet"]])
NO_CUDA = "copytune: the program was not seen to use CUDA\n"


@pytest.fixture
def host(standin, policy_path):
    write_policy(policy_path, staged())
    return standin


def start(*command):
    """Returns once the program has printed its first line."""
    env = {**os.environ, **preloading()}
    process = subprocess.Popen([COPYTUNE, "run", *command], env=env, stdout=subprocess.PIPE)
    process.stdout.readline()
    return process


@both_ways
def test_input_output_arguments_and_status_pass_through(host, options):
    script = 'cat; printf "%s|" "$@"; echo said >&2; exit 3'
    result = tuned(*options, "sh", "-c", script, "sh", "--help", "a b", input="fed ", status=3)
    assert result.stdout == "fed --help|a b|"
    assert result.stderr == "said\n" + ("" if options else NO_CUDA)


@both_ways
def test_a_program_that_cannot_start(host, tmp_path, options):
    assert "No such file" in tuned(*options, "no-such-program", status=127).stderr
    assert "Permission denied" in tuned(*options, tmp_path, status=126).stderr


def test_a_program_must_be_named():
    assert "PROGRAM" in tuned(status=64).stderr


def test_the_kernel_is_allowed_only_on_request(host):
    assert tuned("--kernel", "printenv", "COPYTUNE_KERNEL").stdout == "always\n"
    assert tuned("printenv", "COPYTUNE_KERNEL", status=1).stdout == ""


@both_ways
def test_a_signal_reaches_the_program(host, options):
    script = "trap 'exit 9' TERM; echo; while :; do sleep 0.05; done"
    with start(*options, "sh", "-c", script) as process:
        process.terminate()
    assert process.returncode == 9


@both_ways
def test_death_by_a_signal_is_passed_on(host, options):
    tuned(*options, "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


def test_what_was_preloaded_stays_and_nested_runs_add_nothing(host):
    before = preloading()["LD_PRELOAD"]
    result = tuned(COPYTUNE, "run", "printenv", "LD_PRELOAD")
    assert result.stdout == f"{before}:{PRELOAD.resolve()}\n"


@pytest.mark.parametrize("scenario", [None, {"init_error": 100}])
def test_with_no_driver_or_no_gpu_the_program_simply_runs(standin, monkeypatch, scenario):
    if scenario:
        standin.play(**scenario)
    else:
        monkeypatch.delenv("LD_LIBRARY_PATH")
        if (
            run(
                sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')", status=None
            ).returncode
            == 0
        ):
            pytest.skip("there is a driver")
    result = tuned("echo", "hello")
    assert (result.stdout, result.stderr) == ("hello\n", "")


def test_a_child_with_no_cuda_loads_nothing_more(host):
    result = run("cat", "/proc/self/maps", env=preloading(PRELOAD))
    assert WRAPPERS.name in result.stdout
    assert "cuda" not in result.stdout.replace(str(BUILD), "")
    assert result.stderr == ""


def test_the_search_path_does_not_replace_the_wrappers(host, tmp_path):
    other = shutil.copy(WRAPPERS, tmp_path)
    maps = tuned("env", f"LD_LIBRARY_PATH={tmp_path}", "cat", "/proc/self/maps").stdout
    assert str(WRAPPERS.resolve()) in maps
    assert other not in maps


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's runtime needs glibc")
def test_a_musl_program_runs(host, musl_program):
    result = tuned("--quiet", musl_program, env={"LD_PRELOAD": ""})
    assert (result.stdout, result.stderr) == ("ran\n", "")


def test_the_library_is_not_taken_for_a_driver(host):
    look = "import ctypes; print(hasattr(ctypes.CDLL(None), 'cuGetProcAddress_v2'))"
    assert run(sys.executable, "-c", look, env=preloading(PRELOAD)).stdout == "False\n"


def test_a_gpu_in_use_is_not_probed_and_gets_the_built_in_policy(standin, policy_path, tmp_path):
    standin.play(processes=1)
    tuned("--trace", tmp_path / "trace.csv", *UPLOAD)
    assert not policy_path.exists()
    assert ("pageable-h2d", "staged") in kinds(tmp_path / "trace.csv")


def test_where_no_policy_applies_the_reason_is_given(standin):
    standin.play(processes=1, pageable_access=1)
    assert "can access pageable memory" in tuned(*UPLOAD).stderr


def test_a_probe_measures_the_drivers_own_calls_when_preloaded(host, tmp_path):
    plain, preloaded = tmp_path / "plain.csv", tmp_path / "preloaded.csv"
    host.probe("--dry-run", "--samples", plain)
    host.probe("--dry-run", "--samples", preloaded, env=preloading(PRELOAD))

    def rows(path):
        return [line for line in path.read_text().splitlines() if not line.startswith("#")]

    assert rows(plain) == rows(preloaded)


@pytest.mark.skipif(SANITIZED, reason="distcheck installs a tree of its own")
def test_a_moved_tree(host, tmp_path):
    run("make", "-C", BUILD, "install-exec", f"DESTDIR={tmp_path}/first", env={"MAKEFLAGS": ""})
    command = next((tmp_path / "first").glob("**/bin/copytune"))
    shutil.move(command.parent.parent, tmp_path / "moved here")
    command, trace = tmp_path / "moved here/bin/copytune", tmp_path / "trace.csv"
    tuned("--trace", trace, *UPLOAD, command=command)
    assert kinds(trace) == {("pageable-h2d", "staged")}

    next(command.parent.parent.glob("**/libcopytune-cuda.so.1")).unlink()
    assert "copies are not tuned" in tuned(*UPLOAD, command=command).stderr
    for needed in PRELOAD, WRAPPERS:
        library = next(command.parent.parent.glob(f"**/{needed.name}"))
        aside = library.rename(tmp_path / "aside")
        assert "install copytune again" in tuned("true", command=command, status=72).stderr
        aside.rename(library)
