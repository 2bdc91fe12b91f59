# SPDX-License-Identifier: Apache-2.0
"""What releases built and wrote keeps working. Add to the releases' folders; never change them."""

import os
import shlex
import shutil

import pytest
from client import LIBRARIES
from support import SOURCE, STANDIN, copytune, needs_kernels, run

RELEASE = SOURCE / "tests/formats/1.0.0"


@needs_kernels
def test_its_client_is_told_the_same_from_its_policy(standin, tmp_path):
    """client.txt is what the client printed on the libraries of that release."""
    compiler = shlex.split(f"{os.environ.get('CC', 'cc')} {os.environ.get('CFLAGS', '')}")
    libraries = *LIBRARIES, STANDIN / "libcuda.so.1"
    folders = ":".join(str(library.parent) for library in libraries)
    source, program = SOURCE / "tests/formats/client.c", tmp_path / "client"
    run(
        *compiler,
        f"-I{RELEASE}/include",
        source,
        *libraries,
        "-ldl",
        "-o",
        program,
        env={"LD_LIBRARY_PATH": folders},
    )
    env = {"COPYTUNE_POLICY": RELEASE / "policy.yaml", "LD_LIBRARY_PATH": folders}
    assert run(program, env=env).stdout == (RELEASE / "client.txt").read_text()


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda path: path.name)
def test_its_interface_has_only_grown(library, tmp_path):
    if not shutil.which("abidiff"):
        pytest.skip("needs abidiff")
    if ".debug_info" not in run("readelf", "--sections", "--wide", library).stdout:
        pytest.skip("the library was built without -g")
    stored = RELEASE / library.name.replace(".so.1", ".abi")
    abidiff = "abidiff", "--no-added-syms", "--no-architecture", "--exported-interfaces-only"
    # Members may be appended to a struct that states its own size.
    (tmp_path / "allowed").write_text(
        "[suppress_type]\nname = copytune_options\nhas_data_member_inserted_at = end\n"
    )
    run(*abidiff, "--suppressions", tmp_path / "allowed", stored, library)

    (tmp_path / "other.abi").write_text(
        stored.read_text().replace("'unsigned long int'", "'short'")
    )
    assert run(*abidiff, tmp_path / "other.abi", library, status=None).returncode & 4


def test_the_files_that_1_1_0_wrote_open_whole(tmp_path):
    folder = SOURCE / "tests/formats/1.1.0"
    copytune("fit", folder / "samples.csv", "--output", tmp_path / "fitted.yaml")
    for policy in folder / "policy.yaml", tmp_path / "fitted.yaml":
        shown = copytune("show", "--policy", policy)
        assert shown.stderr == ""
        assert "NVIDIA H200" in shown.stdout
    shape = "--route", "pageable-h2d", "--count", 1, "--bytes", "64MiB"
    assert copytune("query", "--policy", folder / "policy.yaml", *shape).stdout == "staged\n"
    copytune("report", folder / "trace.csv", "--output", tmp_path / "trace.html")
    page = (tmp_path / "trace.html").read_text()
    assert "<b>48.1 ms</b> in 125 calls that copied 480 MiB" in page
    assert "<td>pageable-h2d</td><td>staged</td><td>16</td><td>96 MiB</td>" in page
