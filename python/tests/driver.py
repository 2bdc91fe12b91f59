# SPDX-License-Identifier: Apache-2.0
"""The CUDA driver that the loader finds, called by hand."""

import ctypes


def call(name, *arguments):
    """Calls the driver's function of that name as CUDA 12 has it."""
    function = ctypes.CFUNCTYPE(ctypes.c_int)()
    look_up = ctypes.CDLL("libcuda.so.1").cuGetProcAddress
    assert look_up(name.encode(), ctypes.byref(function), 12000, ctypes.c_uint64(0)) == 0
    assert function(*arguments) == 0


def make(name, *arguments):
    made = ctypes.c_void_p()
    call(name, ctypes.byref(made), *arguments)
    return made.value


def wait(stream=None):
    call("cuStreamSynchronize", ctypes.c_void_p(stream))


class OnDevice:
    """An array like `values` on the device, known only by its __cuda_array_interface__."""

    def __init__(self, values, **more):
        self.values, size = values, ctypes.c_size_t(values.nbytes)
        self.address = make("cuMemAlloc", size)
        host = ctypes.c_void_p(values.ctypes.data)
        call("cuMemcpyAsync", ctypes.c_void_p(self.address), host, size, None)
        wait()
        self.__cuda_array_interface__ = {
            "version": 3,
            "data": (self.address, False),
            "shape": values.shape,
            "typestr": values.dtype.str,
            **more,
        }

    def get(self):
        values = self.values.copy()
        host, size = ctypes.c_void_p(values.ctypes.data), ctypes.c_size_t(values.nbytes)
        call("cuMemcpyAsync", host, ctypes.c_void_p(self.address), size, None)
        wait()
        return values
