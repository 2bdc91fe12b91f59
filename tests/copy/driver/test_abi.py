# SPDX-License-Identifier: Apache-2.0
"""The headers in copy/ agree with the toolkit's, and follow its conventions."""

import os
import re
import shlex

import pytest
from support import SOURCE, run, toolkit_headers

COMPILER = shlex.split(os.environ.get("CC", "cc"))
ABI = (SOURCE / "copy/driver/cuda_abi.h").read_text()


@pytest.fixture
def toolkit():
    return toolkit_headers()


def compile_abi(*options):
    run(
        *COMPILER,
        "-std=c11",
        "-fsyntax-only",
        *options,
        f"-I{SOURCE}",
        SOURCE / "tests/copy/driver/abi.c",
    )


def test_our_layouts():
    compile_abi()


def test_the_toolkit_has_the_same_layouts_and_constants(toolkit, tmp_path):
    constants = re.findall(r"^\t(CU\w+) = (\w+),", ABI, re.MULTILINE)
    assert len(constants) == ABI.count(" = ") > 0
    (tmp_path / "copy/driver").mkdir(parents=True)
    (tmp_path / "copy/driver/cuda_abi.h").write_text(
        "#include <stddef.h>\n#include <cudaTypedefs.h>\n"
        + "".join(f'_Static_assert({name} == {value}, "{name}");\n' for name, value in constants)
    )
    compile_abi(f"-I{tmp_path}", "-idirafter", toolkit)


def test_each_call_has_as_many_parameters_as_in_the_toolkit(toolkit):
    theirs = (toolkit / "cudaTypedefs.h").read_text()
    ours = (SOURCE / "copy/driver/driver.h").read_text()
    calls = re.findall(r"X\((cu\w+), (\d+),[\s\\]*\((.*?)\)\)", ours, re.DOTALL)
    assert len(calls) == ours.count("\tX(cu") > 0
    for name, since, parameters in calls:
        declared = re.search(rf"PFN_{name}_v{since}\)\((.*?)\)", theirs)[1]
        assert parameters.count(",") == declared.count(","), name


@pytest.mark.parametrize("per_thread", [False, True])
def test_stream_0_follows_the_callers_build(tmp_path, per_thread):
    (tmp_path / "main.c").write_text("""
        #include "copytune_cuda.h"
        int (copytune_memcpy_async)(void *d, const void *s, size_t n, struct CUstream_st *stream)
        { return (int)(size_t)stream; }
        int main(void) { return copytune_memcpy_async(0, 0, 0, 0); }
    """)
    options = ["-DCUDA_API_PER_THREAD_DEFAULT_STREAM"] if per_thread else []
    options += [f"-I{SOURCE}/copy", f"-I{SOURCE}/policy"]
    run(*COMPILER, *options, "main.c", "-o", "main", cwd=tmp_path)
    run(tmp_path / "main", status=2 if per_thread else 0)
