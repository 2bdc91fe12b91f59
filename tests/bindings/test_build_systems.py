# SPDX-License-Identifier: Apache-2.0
"""The pkg-config files, the CMake package and the RMM example."""

import importlib.util
from pathlib import Path

import pytest
from support import SANITIZED, SOURCE, STANDIN, run, standin_entry, write_policy

CLIENTS = {
    "copytune": """
        #include <copytune.h>
        #include <stdio.h>
        int main(void) { puts(copytune_version()); }
    """,
    # It calls nothing in libcopytune, which a linker may therefore leave out.
    "cuda": """
        #include <copytune_cuda.h>
        #include <stdio.h>
        int main(void) { printf("%d\\n", copytune_memcpy_async(0, 0, 8, 0)); }
    """,
}
VERSION = (SOURCE / "configure.ac").read_text().partition("[copytune], [")[2].partition("]")[0]
OUTPUTS = {"copytune": f"{VERSION}\n", "cuda": "1\n"}


@pytest.mark.parametrize(("package", "client"), [("copytune",) * 2, ("copytune-cuda", "cuda")])
def test_pkg_config(cc, need, installed, tmp_path, package, client):
    def query(*arguments):
        env = {"PKG_CONFIG_LIBDIR": installed.pkgconfigdir, "PKG_CONFIG_PATH": ""}
        return run(need("pkg-config"), *arguments, package, env=env).stdout.split()

    assert query("--modversion") == [VERSION]
    flags = query(f"--define-variable=prefix={installed.prefix}", "--cflags", "--libs")
    assert f"-I{installed.includedir}" in flags
    assert ("-lcopytune-cuda" in flags) == (client == "cuda")
    cc("-", *flags, "-o", tmp_path / "client", input=f"{CLIENTS[client]}\n")
    assert run(tmp_path / "client", env=installed.env).stdout == OUTPUTS[client]


@pytest.fixture
def cmake(need, installed, tmp_path):
    """Configures a project made of these lines. CMake takes CC and CFLAGS from the environment."""

    def configure(*lines, languages="NONE", hint=None, status=0):
        head = "cmake_minimum_required(VERSION 3.19)", f"project(client {languages})"
        (tmp_path / "CMakeLists.txt").write_text("\n".join((*head, *lines, "")))
        # Without a language, CMake does not know the name of a multiarch folder.
        hint = hint or installed.libdir / "cmake"
        arguments = f"-DCMAKE_PREFIX_PATH={hint}", "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"
        arguments += (f"-DCMAKE_MAKE_PROGRAM={need('make')}",)
        return run(need("cmake"), "-S", tmp_path, "-B", tmp_path / "b", *arguments, status=status)

    return configure


def test_cmake_clients_run_from_their_build_folder(cmake, tmp_path):
    lines = [
        "find_package(copytune 1.0 REQUIRED COMPONENTS cuda)",
        "find_package(copytune REQUIRED)",
    ]
    for name, source in CLIENTS.items():
        (tmp_path / f"{name}.c").write_text(source)
        lines.append(f"add_executable({name} {name}.c)")
        lines.append(f"target_link_libraries({name} -Wl,--as-needed copytune::{name})")
    cmake(*lines, languages="C")
    run("cmake", "--build", tmp_path / "b", env={"MAKEFLAGS": ""})
    for name, output in OUTPUTS.items():
        assert run(tmp_path / "b" / name).stdout == output


@pytest.mark.parametrize(
    ("request_", "found"),
    [
        (f"{VERSION} EXACT", True),
        ("1", True),
        ("1...<2", True),
        ("OPTIONAL_COMPONENTS rocm", True),
        ("0.9", False),
        ("1.999", False),
        ("2", False),
        ("COMPONENTS rocm", False),
    ],
)
def test_cmake_versions_and_components(cmake, request_, found):
    lines = f"find_package(copytune {request_})", 'message(STATUS "found=${copytune_FOUND}")'
    assert f"found={int(found)}" in cmake(*lines).stdout.replace("FALSE", "0")


def test_cmake_finds_the_headers_through_a_link_such_as_lib(cmake, installed, tmp_path):
    (tmp_path / "lib").symlink_to(installed.libdir)
    result = cmake(
        "find_package(copytune REQUIRED)",
        "get_target_property(headers copytune::copytune INTERFACE_INCLUDE_DIRECTORIES)",
        'message(STATUS "headers=${headers}")',
        hint=tmp_path / "lib/cmake",
    )
    assert f"headers={installed.includedir}\n" in result.stdout


@pytest.fixture
def rmm_folders():
    """Where the wheels of librmm and of its logger are."""
    if SANITIZED:
        pytest.skip("librmm is not built with sanitizers")
    specs = [importlib.util.find_spec(name) for name in ("librmm", "rapids_logger")]
    if not all(specs):
        pytest.skip("the librmm wheel is not installed")
    return [Path(spec.origin).parent for spec in specs]


def test_the_rmm_pinned_resource(cc, need, installed, rmm_folders, standin, policy_path, tmp_path):
    write_policy(policy_path, standin_entry(0, host_threads={"pin": "2MiB 2"}))
    toolkit = Path(need("nvcc")).resolve().parent.parent
    flags = ["-std=c++20", f"-I{SOURCE}/examples/rmm", f"-I{installed.includedir}"]
    for folder in rmm_folders:
        flags += [f"-isystem{folder}/include", f"-isystem{folder}/include/rapids"]
    libdirs = installed.libdir, STANDIN, *(folder / "lib64" for folder in rmm_folders)
    env = {"LD_LIBRARY_PATH": ":".join(map(str, libdirs)), "COPYTUNE_LOG": 1}
    flags += [f"-isystem{toolkit}/include", *(f"-L{libdir}" for libdir in libdirs)]
    libraries = "-lrmm", "-lcopytune-cuda", "-l:libcuda.so.1", "-lstdc++"
    source, client = Path(__file__).with_name("rmm_pinned_client.cpp"), tmp_path / "client"
    cc(source, *flags, *libraries, "-o", client, language="c++", env=env, timeout=600)
    result = run(client, env=env)
    assert f"pinning {8 << 20} bytes" in result.stderr
    assert result.stdout.splitlines() == [
        "null, null",
        "pinned, unpinned",
        "pinned, unpinned",
        "bad_alloc",
        "out_of_memory",
    ]


def test_the_rmm_example_builds(need, installed, rmm_folders, tmp_path):
    need("nvcc")
    folders = [installed.libdir, *(folder / "lib64" for folder in rmm_folders)]
    env = {"CMAKE_PREFIX_PATH": ":".join(f"{folder}/cmake" for folder in folders), "MAKEFLAGS": ""}
    env["CXXFLAGS"] = "-Wall -Wextra -Werror"
    run(need("cmake"), "-S", SOURCE / "examples/rmm", "-B", tmp_path / "b", env=env)
    run("cmake", "--build", tmp_path / "b", env=env, timeout=600)
    result = run(tmp_path / "b/rmm_copy", status=1, env={"CUDA_VISIBLE_DEVICES": ""})
    assert result.stderr.startswith("rmm_copy: ") and "CUDA error" in result.stderr
