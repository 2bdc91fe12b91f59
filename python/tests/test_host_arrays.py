# SPDX-License-Identifier: Apache-2.0
"""The installed package over whichever driver the loader finds, with no framework's GPU support."""

import array
import ctypes
import mmap
import sys
from contextlib import nullcontext

import copytune
import pytest
from driver import wait

np = pytest.importorskip("numpy")
as_strided = np.lib.stride_tricks.as_strided
pytestmark = [pytest.mark.usefixtures("device_memory"), pytest.mark.filterwarnings("error")]


def noise(size):
    return np.random.default_rng(size).integers(1, 256, size, dtype=np.uint8)


def test_arrays_and_buffers_are_copied_as_bytes():
    mapped = mmap.mmap(-1, 5)
    dsts = [
        np.zeros((2, 3), "f4"),
        np.zeros(2, "M8[s]"),
        bytearray(3),
        mapped,
        np.zeros(()),
        np.zeros(0),
    ]
    srcs = [noise(24), noise(16), b"abc", memoryview(b"0123456")[2:], array.array("d", [1.5]), b""]
    copytune.copy_batch(iter(dsts), iter(srcs))
    wait()
    assert [d.tobytes() if hasattr(d, "dtype") else bytes(d) for d in dsts] == [
        bytes(src) for src in srcs
    ]
    mapped.close()  # which raises if the package still holds its buffer


@pytest.mark.parametrize(
    ("dst", "src", "warning"),
    [
        (np.zeros(4, "f2"), np.ones(4, "i2"), "type"),
        (np.zeros(4, "f4"), np.ones(2, "f8"), "type"),
        (np.zeros(4, ">f4"), np.ones(4, "<f4"), "type"),
        (np.zeros(4, "f4"), array.array("i", range(4)), "type"),
        (np.zeros((2, 3)), np.ones((3, 2)), "shape"),
        (np.zeros((2, 3)), np.ones(6), None),
        (np.zeros((2, 1, 3)), np.ones((2, 3)), None),
        (np.zeros((2, 3), "f2"), np.ones((3, 4), "u1"), None),
        (np.zeros(2), array.array("d", [1, 2]), None),
    ],
)
def test_a_pair_that_differs_is_copied_with_a_warning(dst, src, warning):
    with pytest.warns(match=f"differ in {warning}") if warning else nullcontext([]) as warned:
        copytune.copy(dst, src)
    wait()
    assert dst.tobytes() == bytes(src)
    assert [it.filename for it in warned] == [__file__] * bool(warning)


def random_view(draw, shape, dtype, may_repeat):
    """A view with its dimensions in any order, and any steps; and all of its memory."""
    order = draw.permutation(len(shape))
    steps = draw.choice([1, 1, 1, 2, -1], len(shape))
    whole = np.zeros([shape[i] * abs(steps[i]) + draw.integers(2) for i in order], dtype)
    view = whole.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
    view = view[tuple(map(slice, shape))]
    return (np.broadcast_to(view[:1], shape) if may_repeat and draw.random() < 0.2 else view), whole


def test_strided_views_copy_their_values_and_nothing_between():
    draw = np.random.default_rng(1)
    for _ in range(200):
        shape, dtype = draw.integers(1, 10, draw.integers(1, 5)), draw.choice(["u1", "i2", "c16"])
        (dst, whole), (src, source) = (random_view(draw, shape, dtype, it) for it in (0, 1))
        source[:] = draw.integers(1, 200, source.shape)
        copytune.copy(dst, src)
        wait()
        assert np.array_equal(dst, src) and np.count_nonzero(whole) == dst.size


def test_a_dense_side_takes_a_strided_ones_bytes_in_c_order():
    src, flat, raw = noise(24).view("i2").reshape(3, 4).T, np.zeros(12, "i2"), bytearray(24)
    copytune.copy_batch([flat, raw, memoryview(spread := bytearray(4))[::2]], [src, src, b"ab"])
    wait()
    assert flat.tobytes() == raw == src.tobytes() and spread == b"a\0b\0"


def test_empty_batches_succeed():
    assert copytune.copy_batch([], []) is None
    assert copytune.copy_addresses([], [], 8) is None
    assert copytune.copy_addresses([0], [0], [0]) is None


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    ("dst", "src", "error", "message"),
    [
        (np.zeros(4), np.ones(4, "f4"), ValueError, r"dsts\[1\] has 32 bytes and srcs\[1\] has 16"),
        (np.zeros((4, 2)).T[:, :3], np.ones((2, 3)).T, UserWarning, "differ in shape"),
        (np.zeros(8)[::2], np.ones(8, "u1")[:, None].repeat(4, 1).T, ValueError, "differ in shape"),
        (as_strided(np.zeros(4), (2, 2), (8, 8)), np.ones((2, 2)), ValueError, "overlaps itself"),
        (read_only(np.zeros(4)), np.ones(4), ValueError, r"dsts\[1\] is read-only"),
        (b"abcd", b"efgh", ValueError, "read-only"),
        (np.zeros(1, object), np.ones(1), ValueError, "Python objects"),
        ((ctypes.py_object * 1)(), np.ones(1), ValueError, "Python objects"),
        (np.zeros(1), np.float64(1), TypeError, "scalar"),
        (np.zeros(1), 4096, TypeError, r"srcs\[1\] is of type int, not an array"),
    ],
)
def test_a_bad_entry_stops_the_whole_batch(dst, src, error, message):
    good = np.zeros(8, "u1")
    with pytest.raises(error, match=message):
        copytune.copy_batch([good, dst], [noise(8), src])
    wait()
    assert not good.any()


@pytest.mark.parametrize(
    "column",
    [
        list,
        lambda values: np.array(values, "i8"),
        lambda values: read_only(np.array(values, "u8")).reshape(10, -1),
        lambda values: array.array("Q", values),
        lambda values: (ctypes.c_void_p * len(values))(*values),
    ],
)
def test_addresses_go_through_device_memory(device_memory, column):
    source, result = noise(100 * 1000), np.zeros(100 * 1000, "u1")
    offsets = range(0, len(source), 1000)
    staged = column([device_memory + 2 * offset for offset in offsets])
    copytune.copy_addresses(staged, column([source.ctypes.data + o for o in offsets]), 1000)
    copytune.copy_addresses(
        column([result.ctypes.data + o for o in offsets]), staged, column(list(range(100)))
    )
    wait()
    expected = source.reshape(100, 1000) * (np.arange(1000) < np.arange(100)[:, None])
    assert np.array_equal(result, expected.ravel())


def test_address_arrays_run_no_python_for_each_entry(device_memory):
    def lines_run(count):
        srcs = device_memory + np.arange(count)
        lines = []

        def trace(_frame, event, _argument):
            lines.append(event)
            return trace

        sys.settrace(trace)
        try:
            copytune.copy_addresses(srcs + 4096, srcs, np.ones(count, "i8"))
        finally:
            sys.settrace(None)
        wait()
        return len(lines)

    lines_run(1)
    assert lines_run(2) == lines_run(2000) > 0


@pytest.mark.parametrize(
    ("sizes", "error", "message"),
    [
        ([8], ValueError, "2 dsts, 2 srcs and 1 sizes"),
        (-1, ValueError, "negative"),
        ([8, 1 << 64], ValueError, "too large"),
        (np.array([8, -8]), ValueError, "negative"),
        (np.array([8, 0, 8, 0])[::2], ValueError, "not C-contiguous"),
        (np.array([8, 8], "i4"), TypeError, "64-bit integers"),
        (np.array([8, 8], "f8"), TypeError, "64-bit integers"),
        (np.array([8, 8], ">u8"), TypeError, "byte order"),
        (bytes(16), TypeError, "64-bit integers"),
    ],
)
def test_bad_sizes_are_refused(device_memory, sizes, error, message):
    with pytest.raises(error, match=message):
        copytune.copy_addresses([device_memory, device_memory + 8], [device_memory + 16] * 2, sizes)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"goal": "fast"}, ValueError, "'fast' is not one of latency, throughput, busy"),
        ({"stream": "default"}, TypeError, "not a CUDA stream"),
        ({"stream": -1}, ValueError, "not a stream's handle"),
    ],
)
def test_bad_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        copytune.copy(bytearray(1), b"a", **options)


def test_counts_must_match():
    with pytest.raises(ValueError, match="1 dsts and 2 srcs"):
        copytune.copy_batch([bytearray(1)], [b"a", b"b"])


def test_the_librarys_errors_are_raised(device_memory):
    with pytest.raises(copytune.CudaError, match="CUDA error 1: invalid argument") as raised:
        copytune.copy_addresses([device_memory], [0], 8)
    assert raised.value.code == 1
