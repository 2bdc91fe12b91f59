# SPDX-License-Identifier: Apache-2.0
"""What configure refuses, and what it chooses."""

import pytest
from support import SOURCE, run

KNOWN = "70", "75", "80", "86", "89", "100", "103", "120", "121", "90"

pytestmark = pytest.mark.skipif(
    (SOURCE / "config.status").exists(), reason="the source is configured in place"
)


def test_too_old_an_nvcc_is_refused_with_the_version_needed(tmp_path):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n")
    nvcc.chmod(0o755)
    result = run(SOURCE / "configure", f"NVCC={nvcc}", "CFLAGS=", cwd=tmp_path, status=1)
    assert "CUDA 11.8" in result.stderr and "12.0 or later" in result.stderr


def test_the_kernels_are_compiled_once_for_each_generation(tmp_path):
    nvcc = tmp_path / "nvcc"
    nvcc.write_text("#!/bin/sh\nprintf '%s\\n' 'release 13.0' sm_{}\n".format(" sm_".join(KNOWN)))
    nvcc.chmod(0o755)
    result = run(SOURCE / "configure", f"NVCC={nvcc}", "CFLAGS=", cwd=tmp_path)
    assert "CUDA 13.0, for 75 80 90 100 120\n" in result.stdout
