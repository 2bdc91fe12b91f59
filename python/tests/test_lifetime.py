# SPDX-License-Identifier: Apache-2.0
"""Arrays live until their copy is done, and little longer."""

import array
import ctypes
import io
import mmap
import os
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import copytune
import pytest
from driver import OnDevice, call, make, wait

np = pytest.importorskip("numpy")
pytestmark = pytest.mark.usefixtures("device_memory")

VALUES = np.arange(1000, dtype="i4")


@contextmanager
def held_up():
    """A stream that waits for a host function, or for the stand-in's compute."""
    stream, driver = make("cuStreamCreate", 1), ctypes.CDLL("libcuda.so.1")
    opened = threading.Event()
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: opened.wait(10) and None)
    if hasattr(driver, "standin_compute"):
        assert driver.standin_compute(ctypes.c_void_p(stream), 1, 10**9, 10**9) == 0
    else:
        call("cuLaunchHostFunc", ctypes.c_void_p(stream), function, None)
    try:
        yield stream
    finally:
        opened.set()
        wait(stream)


def goes_soon(reference):
    deadline = time.monotonic() + 10
    while reference() is not None and time.monotonic() < deadline:
        time.sleep(0.001)
    return reference() is None


def test_temporaries_live_until_the_stream_has_copied_them():
    dst, src = OnDevice(0 * VALUES), OnDevice(VALUES)
    reference = weakref.ref(src)
    with held_up() as stream:
        copytune.copy(dst, src, stream=stream)
        del src
        time.sleep(0.05)
        assert reference()
    assert goes_soon(reference) and np.array_equal(dst.get(), VALUES)


def test_a_stream_that_is_held_up_keeps_only_its_own():
    dst, slow, quick = (OnDevice(VALUES) for _ in range(3))
    references = weakref.ref(slow), weakref.ref(quick)
    with held_up() as stream:
        copytune.copy(dst, slow, stream=stream)
        other = make("cuStreamCreate", 1)
        copytune.copy(np.zeros_like(VALUES), quick, stream=other)
        del slow, quick
        wait(other)
        assert goes_soon(references[1]) and references[0]()


def test_a_refused_batch_keeps_nothing():
    src = VALUES.copy()
    reference = weakref.ref(src)
    with pytest.raises(ValueError):
        copytune.copy_batch([src.copy(), bytearray(1)], [src, b"ab"])
    del src
    assert reference() is None


def test_threads_share_the_tickets():
    dsts, references = [OnDevice(0 * VALUES) for _ in range(4)], []
    streams = [make("cuStreamCreate", 1) for _ in dsts]

    def work(dst, stream):
        for value in range(200):
            src = VALUES + value
            references.append(weakref.ref(src))
            copytune.copy(dst, src, stream=stream)
        wait(stream)

    threads = [threading.Thread(target=work, args=it) for it in zip(dsts, streams, strict=True)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert all(np.array_equal(dst.get(), VALUES + 199) for dst in dsts)
    assert len(references) == 800 and all(map(goes_soon, references))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_them_alone():
    dst, src = OnDevice(VALUES), OnDevice(VALUES)
    with held_up() as stream:
        copytune.copy(dst, src, stream=stream)
        child = os.fork()
        if child == 0:
            os._exit(copytune._native.release_ended())
        assert os.waitpid(child, 0)[1] == 0


def resizable(kind):
    """An owner of zeroed bytes, as many as VALUES has, and what would free them."""
    if kind is mmap.mmap:
        return (owner := mmap.mmap(-1, VALUES.nbytes)), owner.close
    owner = (
        bytearray(VALUES.nbytes) if kind is bytearray else array.array("B", bytes(VALUES.nbytes))
    )
    return owner, owner.pop


def assert_held_until_the_wait(enqueue, free, is_download=False):
    if not is_download and not hasattr(ctypes.CDLL("libcuda.so.1"), "standin_compute"):
        pytest.skip("with pageable memory, the driver's other calls can wait for the stream")
    with held_up() as stream:
        enqueue(stream)
        with pytest.raises(BufferError):
            free()
    free()


VIEWS = {
    "itself": lambda owner: owner,
    "memoryview": lambda owner: memoryview(owner)[:],
    "frombuffer": lambda owner: np.frombuffer(owner, "i4")[:],
    "ndarray": lambda owner: np.ndarray(1000, "i4", owner)[:],
    "as_strided": lambda owner: np.lib.stride_tricks.as_strided(np.ndarray(1000, "i4", owner)),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("kind", [bytearray, mmap.mmap, array.array])
def test_a_destination_cannot_be_resized_or_closed_until_it_is_written(kind, view):
    (owner, free), src = resizable(kind), OnDevice(VALUES)
    assert_held_until_the_wait(
        lambda stream: copytune.copy(view(owner), src, stream=stream), free, is_download=True
    )
    assert owner.closed if kind is mmap.mmap else bytes(owner) == VALUES.tobytes()[:-1]


def as_rows(owner):
    return np.ndarray((10, 100), "i4", owner)


CALLS = {
    "upload": lambda owner, gpu, **on: copytune.copy(gpu, owner, **on),
    "batch": lambda owner, gpu, **on: copytune.copy_batch([VALUES + 0, owner], [gpu, gpu], **on),
    "strided": lambda owner, gpu, **on: copytune.copy(gpu, as_rows(owner)[::-1], **on),
    "blocks": lambda owner, gpu, **on: copytune.copy_blocks(gpu, as_rows(owner), [1], [2], **on),
    "indices": lambda owner, gpu, **on: copytune.copy_blocks(
        gpu, OnDevice(gpu.values), [1], memoryview(owner)[:8].cast("q"), **on
    ),
    "flag": lambda owner, gpu, **on: copytune.copy_blocks(
        gpu, gpu.values, [1], [2], out_of_range=memoryview(owner)[:4].cast("i"), **on
    ),
}


@pytest.mark.parametrize("enqueue", CALLS.values(), ids=CALLS)
def test_every_call_holds_its_exports(enqueue):
    (owner, free), gpu = resizable(mmap.mmap), OnDevice(VALUES.reshape(10, 100))
    assert_held_until_the_wait(lambda stream: enqueue(owner, gpu, stream=stream), free)


def test_a_memmap_and_a_bytesio_are_held(tmp_path):
    VALUES.tofile(tmp_path / "file")
    mapped, memory = np.memmap(tmp_path / "file", "i4", "r"), io.BytesIO(VALUES.tobytes())
    dst = OnDevice(VALUES)
    assert_held_until_the_wait(lambda it: copytune.copy(dst, mapped, stream=it), mapped.base.close)
    assert_held_until_the_wait(
        lambda it: copytune.copy(dst, memory.getbuffer(), stream=it), memory.close
    )


def test_the_callers_view_may_be_released_first():
    (owner, free), dst = resizable(bytearray), OnDevice(VALUES)

    def enqueue(stream):
        with memoryview(owner) as view:
            copytune.copy(dst, view, stream=stream)

    assert_held_until_the_wait(enqueue, free)


def test_any_thread_can_resize_straight_after_its_wait():
    def work(stream, dst):
        for _ in range(50):
            src = bytearray(VALUES)
            copytune.copy(dst, src, stream=stream)
            wait(stream)
            src.clear()
        return dst

    jobs = [(make("cuStreamCreate", 1), OnDevice(0 * VALUES)) for _ in range(3)]
    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(work, *job) for job in jobs[1:]]
        dsts = work(*jobs[0]), *(other.result() for other in others)
    assert all(np.array_equal(dst.get(), VALUES) for dst in dsts)


def test_a_wait_that_holds_the_gil_ends():
    stream, src, dst = make("cuStreamCreate", 1), bytearray(VALUES), OnDevice(0 * VALUES)

    def work():
        for _ in range(20):
            copytune.copy(dst, src, stream=stream)
        return ctypes.PyDLL("libcuda.so.1").cuStreamSynchronize(ctypes.c_void_p(stream))

    with ThreadPoolExecutor(1) as pool:
        assert work() == pool.submit(work).result() == 0
    assert np.array_equal(dst.get(), VALUES)


@pytest.mark.parametrize("last", [b"ab", bytes(1), 7])
def test_a_refused_batch_leaves_nothing_exported(last):
    owner, free = resizable(mmap.mmap)
    with pytest.raises((ValueError, TypeError)) as raised:
        copytune.copy_batch([owner, last], [VALUES, owner])
    free()
    assert raised.value.__traceback__ and owner.closed


def test_python_can_end_while_a_buffer_is_held():
    program = """if True:
        import ctypes, threading, copytune
        cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
        arrays = bytearray(1 << 24), bytearray(1 << 24)
        threading.Thread(target=copytune.copy, args=arrays).start()
        copytune.copy(bytearray(1 << 24), arrays[1])
    """
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")
