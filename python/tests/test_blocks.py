# SPDX-License-Identifier: Apache-2.0
"""copy_blocks, with no framework's GPU support."""

import copytune
import pytest
from driver import OnDevice, wait

np = pytest.importorskip("numpy")
pytestmark = [pytest.mark.usefixtures("device_memory"), pytest.mark.filterwarnings("error")]

CACHE = np.arange(1, 1 + 3 * 2 * 10 * 6, dtype="f4").reshape(3, 2, 10, 6)
TO, OF = [4, 0, 7], [9, 9, 2]


def expected(to=TO, of=OF):
    result = np.zeros((3, 2, 8, 6), "f4")
    result[:, :, to] = CACHE[:, :, of]
    return result


@pytest.mark.parametrize(
    "given",
    [list, lambda it: np.array(it, "i4"), lambda it: OnDevice(np.array(it, "i8"))],
    ids=["list", "host", "device"],
)
def test_blocks_go_to_the_device_and_back(given):
    cache, layers = OnDevice(np.zeros_like(expected())), list(np.zeros_like(expected()))
    copytune.copy_blocks(cache, CACHE, given(TO), given(OF), dim=2)
    assert np.array_equal(cache.get(), expected())
    parts = [OnDevice(layer) for layer in cache.get()]
    copytune.copy_blocks(layers, parts, given(TO), TO, dim=1)
    wait()
    assert np.array_equal(layers, expected())


def test_blocks_may_have_gaps_between_them():
    dst = np.zeros((4, 9), "f4")
    copytune.copy_blocks(dst[:, :6], CACHE[0, 0], range(2), (3, 5))
    copytune.copy_blocks(dst[:, :6], CACHE[0, 0], [], [])
    wait()
    assert np.array_equal(dst[:2, :6], CACHE[0, 0, [3, 5]]) and np.count_nonzero(dst) == 12


@pytest.mark.parametrize("wrong", [8, -1, 1 << 40])
def test_an_index_on_the_device_that_is_out_of_range(wrong):
    src, flag = OnDevice(CACHE), OnDevice(np.zeros(1, "i4"))
    dst, to = OnDevice(np.zeros_like(expected())), OnDevice(np.array([4, wrong, 7]))
    with pytest.raises(IndexError, match="its block was skipped"):
        copytune.copy_blocks(dst, src, to, OF, dim=2)
    assert np.array_equal(dst.get(), expected([4, 7], [9, 2]))
    copytune.copy_blocks(dst, src, OnDevice(np.array(TO)), OF, dim=2)
    copytune.copy_blocks(dst, src, to, OF, dim=2, out_of_range=flag)
    assert flag.get() == 1


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"dst_indices": [4, 8, 7]}, IndexError, r"dst_indices\[1\] is 8, and dst has 8 blocks"),
        ({"src_indices": [0, 0, -1]}, IndexError, r"src_indices\[2\] is -1"),
        ({"src_indices": [0, 0, 1 << 70]}, IndexError, "out of range"),
        ({"src_indices": [0, 0]}, ValueError, "3 dst_indices and 2 src_indices"),
        ({"src_indices": np.zeros(3)}, TypeError, "32- or 64-bit integers"),
        ({"src_indices": np.zeros(6, "i8")[::2]}, ValueError, "src_indices is not C-contiguous"),
        ({"src_indices": np.zeros(3, "i4"), "dst_indices": np.arange(3)}, TypeError, "one width"),
        ({"src": CACHE[:2]}, ValueError, "6 layers and src has 4"),
        ({"src": []}, ValueError, "src has no layers"),
        ({"src": CACHE[..., :5]}, ValueError, "blocks of 24 bytes and src of 20"),
        ({"src": CACHE[..., ::2]}, ValueError, "not C-contiguous"),
        ({"src": CACHE[:, :, ::-1]}, ValueError, "run backwards"),
        ({"src": [CACHE[:1], CACHE[1:, :, :9]]}, ValueError, r"src\[1\] differs from the first"),
        ({"src": CACHE.view("i4")}, UserWarning, "differ in type"),
        ({"dim": 4}, ValueError, "no such dimension"),
        ({"out_of_range": np.zeros(1, "i8")}, TypeError, "one 32-bit integer"),
    ],
)
def test_what_is_refused_copies_nothing(change, error, message):
    dst = np.zeros_like(expected())
    arguments = {"dst": dst, "src": CACHE, "dst_indices": TO, "src_indices": OF, "dim": 2}
    with pytest.raises(error, match=message):
        copytune.copy_blocks(**arguments | change)
    wait()
    assert not dst.any()
