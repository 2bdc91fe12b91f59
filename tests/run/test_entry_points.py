# SPDX-License-Identifier: Apache-2.0
"""Each of the driver's copy calls is wrapped, or is left alone for a reason."""

import re
from pathlib import Path

import pytest
from running import WRAPPERS
from support import run, toolkit_headers

LEFT_ALONE = {
    "cuMemcpyHtoA_v2": "one row of an array is too short to gain",
    "cuMemcpyAtoH_v2": "one row of an array is too short to gain",
    "cuMemcpyHtoAAsync_v2": "one row of an array is too short to gain",
    "cuMemcpyAtoHAsync_v2": "one row of an array is too short to gain",
    "cuMemcpyDtoA_v2": "the copy kernel cannot reach an array",
    "cuMemcpyAtoD_v2": "the copy kernel cannot reach an array",
    "cuMemcpyAtoA_v2": "the copy kernel cannot reach an array",
}


def entry_points(headers: Path, *options: str) -> set[str]:
    """The symbols that a program gets for the copy calls, after the header's own renaming."""
    declared = run("cpp", "-P", *options, headers / "cuda.h").stdout
    return set(re.findall(r"\bCUresult\s+(cuMemcpy\w*)\s*\(", declared))


@pytest.mark.parametrize("options", [(), ("-DCUDA_API_PER_THREAD_DEFAULT_STREAM",)])
def test_each_copy_call_in_the_toolkit_is_wrapped_or_left_alone(options: tuple[str, ...]) -> None:
    wrapped = set(re.findall(r" T (cuMemcpy\w*)", run("nm", "-D", WRAPPERS).stdout))
    unwrapped = entry_points(toolkit_headers(), *options) - wrapped
    assert {re.sub("_pt(ds|sz)$", "", name) for name in unwrapped} == set(LEFT_ALONE)
