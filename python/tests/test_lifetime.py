"""Arrays live until their copy is done, and little longer."""

import ctypes
import os
import threading
import time
import weakref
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
