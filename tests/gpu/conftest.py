# SPDX-License-Identifier: Apache-2.0
import pytest
from parallel import run_alone


@pytest.fixture(autouse=True)
def alone():
    """These tests need the GPU and the CPUs to be idle."""
    run_alone()
