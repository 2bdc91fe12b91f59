# SPDX-License-Identifier: Apache-2.0
"""The wheel that $COPYTUNE_WHEEL names, in a fresh environment with nothing else of copytune's."""

import os
import re
import sys
from pathlib import Path

import pytest
from copying import staged
from running import UPLOAD, kinds
from support import PACKAGE_TESTS, SOURCE, read_entries, run, write_policy

WHEEL = os.environ.get("COPYTUNE_WHEEL")
CLIENT = """
#include <copytune_cuda.h>
int main(void) { return copytune_memcpy_async(0, 0, 8, 0) != 1; }
"""
MAPPED = """
import copytune
assert copytune.available()
print(*{line.split(maxsplit=5)[-1] for line in open("/proc/self/maps")
        if "libcopytune" in line or "libyaml" in line}, sep="", end="")
"""
COPY_ON_THREADS = """
import concurrent.futures, ctypes, sys, copytune
assert copytune.threshold() and not sys._is_gil_enabled()
cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
def work(byte):
    dst, src = bytearray(4096), bytes([byte]) * 4096
    copytune.copy(dst, src)
    return cuda.cuCtxSynchronize() == 0 and dst == src
with concurrent.futures.ThreadPoolExecutor(4, "", cuda.cuCtxPushCurrent, [context]) as pool:
    assert all(pool.map(work, range(1, 100))) and sys._is_gil_enabled()
assert all(hasattr(copytune, name) for name in copytune.__all__)
"""

pytestmark = pytest.mark.skipif(not WHEEL, reason="COPYTUNE_WHEEL names no wheel")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It sees the system's pytest and NumPy."""
    folder = tmp_path_factory.mktemp("wheel") / "venv"
    run(sys.executable, "-m", "venv", "--system-site-packages", folder)
    run(folder / "bin/pip", "install", "--no-index", WHEEL)
    return folder


def test_the_command_probes_for_the_user_and_tunes_a_program(
    prefix, standin, policy_path, tmp_path
):
    command = prefix / "bin/copytune"
    assert command.read_bytes().startswith(b"\x7fELF")
    run(command, "probe", "--config", standin.config)
    assert len(read_entries(policy_path)) == 1
    write_policy(policy_path, staged())
    tuned = run(command, "run", "--trace", tmp_path / "trace.csv", *UPLOAD)
    assert tuned.stdout == run(*UPLOAD).stdout
    assert kinds(tmp_path / "trace.csv") == {("pageable-h2d", "staged")}


def test_python_loads_the_wheels_own_libraries(prefix):
    paths = run(prefix / "bin/python", "-c", MAPPED).stdout.splitlines()
    assert len(paths) == 3
    assert all(path.startswith(f"{prefix}/libexec/copytune/") for path in paths)


@pytest.mark.parametrize("option", ["--target", "--user"])
def test_it_works_outside_an_environment(prefix, tmp_path, option):
    home = tmp_path / "my home"
    env = {"PYTHONUSERBASE": home, "PYTHONPATH": home}
    where = ["--target", home] if option == "--target" else [option]
    run(prefix / "bin/pip", "install", "--no-index", "--ignore-installed", *where, WHEEL, env=env)
    paths = run(sys.executable, "-c", MAPPED, env=env).stdout.splitlines()
    assert [path.startswith(f"{home}/libexec/copytune/") for path in paths] == [True] * 3
    result = run(home / "bin/copytune", "run", "cat", "/proc/self/maps")
    assert f"{home}/libexec/copytune/libcopytune-wrappers.so" in result.stdout
    printed = run(sys.executable, "-m", "copytune", "env", env=env).stdout
    assert f"{home}/libexec/copytune'" in printed


def test_the_module_is_the_command(prefix):
    module = prefix / "bin/python", "-m", "copytune"
    assert run(*module, "help", "run").stdout == run(prefix / "bin/copytune", "run", "-h").stdout
    assert "'rnu'" in run(*module, "rnu", status=64).stderr
    ignored_signals = "grep", "SigIgn", "/proc/self/status"
    assert run(*module, "run", *ignored_signals).stdout == run(*ignored_signals).stdout


def test_env_tunes_a_shells_programs(prefix, standin, policy_path):
    write_policy(policy_path, staged())
    script = "sh", "-c", 'eval "$("$0" env)"; "$@"', prefix / "bin/copytune"
    assert "pageable-h2d -> staged" in run(*script, *UPLOAD, env={"COPYTUNE_LOG": 1}).stderr


def test_it_has_every_page_that_a_man_page_cites(prefix):
    text = "".join(page.read_text() for page in prefix.glob("share/man/*/*"))
    pages = {f"man/man{n}/{it}.{n}" for it, n in re.findall(r"Xr (\S*copytune\S*) (\d)", text)}
    pages |= {f"doc/copytune/docs/{name}" for name in re.findall(r"\b[a-z]+\.md\b", text)}
    assert {"man/man8/copytuned.8", "doc/copytune/docs/running.md"} <= pages
    assert [page for page in pages if not (prefix / "share" / page).exists()] == []


def test_the_packages_own_tests(prefix, measured):
    tests = [SOURCE / f"python/tests/test_{name}.py" for name in PACKAGE_TESTS]
    output = run(
        prefix / "bin/python", "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests
    ).stdout
    assert " passed" in output and " skipped" not in output


def test_free_threaded_python_has_the_gil_only_for_copies(measured, tmp_path):
    python = Path(WHEEL).parent / "tools/free-threaded/bin/python"
    if not python.exists():
        pytest.skip("the wheel is not from build-aux/make-wheel")
    run(python, "-m", "pip", "install", "--no-index", "--target", tmp_path / "site", WHEEL)
    env = {"PYTHONPATH": tmp_path / "site"}
    assert run(python, "-m", "copytune", "--version", env=env).stderr == ""
    run(python, "-c", COPY_ON_THREADS, env=env)
    refused = run(python, "-Xgil=0", "-c", COPY_ON_THREADS, env=env, status=1)
    assert "UnavailableError: copytune's copies need the GIL" in refused.stderr


def test_a_c_client_builds_by_pkg_config(prefix, cc, tmp_path):
    env = {"PKG_CONFIG_LIBDIR": prefix / "share/pkgconfig"}
    flags = run("pkg-config", "--cflags", "--libs", "copytune-cuda", env=env).stdout.split()
    cc(
        "-",
        *flags,
        f"-Wl,-rpath,{prefix}/libexec/copytune",
        "-o",
        tmp_path / "client",
        input=CLIENT,
    )
    run(tmp_path / "client", status=0)


def test_cmake_finds_it_by_the_path(prefix, need, tmp_path):
    (tmp_path / "client.c").write_text(CLIENT)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(client C)\nfind_package(copytune REQUIRED)\n"
        "add_executable(client client.c)\ntarget_link_libraries(client copytune::cuda)\n"
    )
    env = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "MAKEFLAGS": ""}
    run(need("cmake"), "-S", tmp_path, "-B", tmp_path / "b", env=env)
    run("cmake", "--build", tmp_path / "b", env=env)
    run(tmp_path / "b/client", status=0)
