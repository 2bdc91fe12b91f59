# SPDX-License-Identifier: Apache-2.0
import ctypes

import pytest
from driver import call, make


@pytest.fixture(scope="module")
def device_memory():
    """Makes the first GPU current, and gives the address of 1 MiB on it."""
    try:
        if ctypes.CDLL("libcuda.so.1").cuInit(0):
            pytest.skip("there is no GPU")
    except OSError:
        pytest.skip("there is no CUDA driver")
    context = ctypes.c_void_p(make("cuDevicePrimaryCtxRetain", 0))
    call("cuCtxPushCurrent", context)
    yield make("cuMemAlloc", ctypes.c_size_t(1 << 20))
    call("cuCtxPopCurrent", ctypes.byref(context))
