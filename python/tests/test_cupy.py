# SPDX-License-Identifier: Apache-2.0
"""The installed package with CuPy."""

import copytune
import pytest

cp = pytest.importorskip("cupy")
cupyx = pytest.importorskip("cupyx")
np = pytest.importorskip("numpy")
pytestmark = pytest.mark.skipif(not cp.cuda.is_available(), reason="CuPy has no GPU")

SLOW_FILL = """
extern "C" __global__ void slow_fill(int *out, int value, long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
    out[threadIdx.x] = value;
}
"""


@pytest.mark.parametrize("empty_on_host", [np.empty, cupyx.empty_pinned])
def test_batches_go_to_the_device_and_back(empty_on_host):
    lengths = [1, 100_003, *range(1000, 1200)]
    srcs, results = ([empty_on_host(n, np.int16) for n in lengths] for _ in range(2))
    first, second = ([cp.empty(n + 1, np.int16)[1:] for n in lengths] for _ in range(2))
    for src, result in zip(srcs, results, strict=True):
        src[:], result[:] = np.random.default_rng(len(src)).integers(1, 30000, len(src)), 0
    copytune.copy_batch(first, srcs)
    copytune.copy_batch([*second, cp.empty(0)], [*first, cp.empty(0)])
    copytune.copy_batch(results, second)
    cp.cuda.get_current_stream().synchronize()
    assert all(map(np.array_equal, results, srcs))


@pytest.mark.parametrize("named", [False, True])
def test_the_copy_follows_the_work_on_its_stream(named):
    src, dst = (cp.asarray(np.zeros(256, np.int32)) for _ in range(2))
    stream = cp.cuda.Stream(non_blocking=True)
    copytune.load_kernel(stream)
    cp.cuda.Device().synchronize()
    with stream:
        cp.RawKernel(SLOW_FILL, "slow_fill")((1,), (256,), (src, np.int32(7), np.int64(10**8)))
        if not named:
            copytune.copy(dst, src)
    if named:
        copytune.copy(dst, src, stream=stream)
    cp.cuda.Device().synchronize()
    assert dst.tolist() == [7] * 256


def test_strided_views_and_blocks():
    src, dst = cp.arange(60.0).reshape(6, 10), cp.zeros((10, 6))
    copytune.copy(dst, src.T)
    assert cp.array_equal(dst, src.T)
    blocks = cp.zeros_like(src)
    copytune.copy_blocks(blocks, src, cp.array([5, 0]), cp.array([1, 2]))
    assert cp.array_equal(blocks[[5, 0]], src[[1, 2]])


class ByDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class ByInterface:
    def __init__(self, values):
        self.__cuda_array_interface__ = values.__cuda_array_interface__


@pytest.mark.parametrize("disguise", [ByDLPack, ByInterface])
def test_an_array_known_by_a_protocol_is_waited_for(disguise):
    src, dst = (cp.asarray(np.zeros(256, np.int32)) for _ in range(2))
    theirs, ours = (cp.cuda.Stream(non_blocking=True) for _ in range(2))
    cp.cuda.Device().synchronize()
    with theirs:
        cp.RawKernel(SLOW_FILL, "slow_fill")((1,), (256,), (src, np.int32(7), np.int64(10**8)))
        copytune.copy(dst, disguise(src), stream=ours)
    ours.synchronize()
    assert dst.tolist() == [7] * 256


def test_bad_arrays_are_refused():
    with pytest.raises(ValueError, match="32 bytes and .* has 40"):
        copytune.copy(cp.empty(4), cp.empty(5))
    with pytest.raises(TypeError, match="sizes must be in host memory"):
        copytune.copy_addresses([0], [0], cp.empty(1, np.int64))


def test_a_batch_of_two_frameworks_needs_one_stream():
    torch = pytest.importorskip("torch")
    src, dst = torch.arange(100, device="cuda"), cp.empty(100, np.int64)
    with cp.cuda.Stream(), pytest.raises(ValueError, match="pass stream="):
        copytune.copy(dst, src)
    copytune.copy(dst, src)
    assert dst.tolist() == list(range(100))
