# SPDX-License-Identifier: Apache-2.0
"""Finds the C libraries, each once, and declares their functions."""

import os
import sys
from ctypes import CDLL, byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from functools import cache

POLICY = "libcopytune.so.1"
COPY = "libcopytune-cuda.so.1"
DRIVER = "libcuda.so.1"

# Where pip puts the wheel's bin and libexec, with --target and without.
_SITE = os.path.dirname(os.path.dirname(__file__))
PREFIXES = _SITE, f"{_SITE}/../../.."


class UnavailableError(RuntimeError):
    """A library that the call needs is not installed. Nothing was enqueued."""


class CudaError(RuntimeError):
    """A call failed with the CUresult value `code`."""

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        driver, text = find(DRIVER), c_char_p()
        if isinstance(driver, str):
            return f"CUDA error {self.code}: {driver}"
        driver.cuGetErrorString(self.code, byref(text))
        return f"CUDA error {self.code}: {(text.value or b'unknown').decode()}"


# The result, then the arguments, of libcopytune's functions. The extension calls libcopytune-cuda.
_PROTOTYPES: dict[str, tuple[type, ...]] = {
    "copytune_threshold": (c_size_t, c_int),
    "copytune_flags": (c_uint, c_int, c_void_p, c_size_t),
    "copytune_choose": (c_int, c_int, c_int, c_int, c_size_t, c_size_t, c_uint),
    "copytune_threshold_source": (c_int, c_int),
    "copytune_reason": (c_char_p, c_int),
}


def _locate(name: str) -> str:
    """Where pip put the library; else this environment's; else any."""
    folders = *(f"{prefix}/libexec/copytune" for prefix in PREFIXES), f"{sys.prefix}/lib"
    paths = (os.path.join(folder, name) for folder in folders if name != DRIVER)
    return next(filter(os.path.exists, paths), name)


@cache
def find(name: str) -> CDLL | str:
    """The library, from this Python environment or else by the loader's search; or why not."""
    if name == COPY:
        if not getattr(sys, "_is_gil_enabled", lambda: True)():
            return "copytune's copies need the GIL: run Python without PYTHON_GIL=0 or -X gil=0"
        find(POLICY)  # the loader would not look for this dependency in the environment
    try:
        library = CDLL(_locate(name))
    except OSError as error:
        return f"cannot load {name} ({error}): install it, or add its folder to LD_LIBRARY_PATH"
    if name == POLICY:
        for symbol, (result, *arguments) in _PROTOTYPES.items():
            function = getattr(library, symbol)
            function.restype, function.argtypes = result, arguments
    return library


def need(name: str) -> CDLL:
    library = find(name)
    if isinstance(library, str):
        raise UnavailableError(library)
    return library


def check(code: int) -> None:
    if code:
        raise CudaError(code)
