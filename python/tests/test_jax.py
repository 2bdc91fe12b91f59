# SPDX-License-Identifier: Apache-2.0
"""The installed package with JAX."""

import os
from concurrent.futures import ThreadPoolExecutor

import copytune
import pytest
from driver import OnDevice, make, wait

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
jax = pytest.importorskip("jax")
np = pytest.importorskip("numpy")
pytestmark = [
    pytest.mark.skipif(jax.default_backend() != "gpu", reason="JAX has no GPU"),
    pytest.mark.usefixtures("device_memory"),
]


@jax.jit
def add_slowly(values):
    """JAX returns before it has run."""
    square = jax.numpy.full((8192, 8192), values[0] / 8192)
    for _ in range(8):
        square = square @ square
    return values + square[0, 0].astype("i4") + 7


@pytest.mark.parametrize(("named", "factor"), [(None, 1), (0, 2), (2, 3), ("created", 4)])
def test_the_copy_follows_the_work_that_makes_the_array(named, factor):
    stream = make("cuStreamCreate", 1) if named == "created" else named
    values = np.arange(1000, dtype="i4") * factor
    dst = OnDevice(np.zeros(1000, "i4"))
    copytune.copy(dst, add_slowly(jax.device_put(values)), stream=stream)
    wait(stream)
    assert np.array_equal(dst.get(), values + 7)


def test_a_new_thread_can_copy():
    src, dst = jax.numpy.arange(100, dtype="bfloat16") + 1, bytearray(200)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(copytune.copy, dst, src).result()
    wait()
    assert dst == np.asarray(src).tobytes()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_its_arrays_are_no_destination(dtype):
    dst = jax.numpy.zeros(4, dtype)
    with pytest.raises(ValueError, match="is read-only"):
        copytune.copy(dst, bytes(dst.nbytes))
