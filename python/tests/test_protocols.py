# SPDX-License-Identifier: Apache-2.0
"""Arrays that the package knows only by a protocol."""

import ctypes

import copytune
import pytest
from driver import OnDevice, make, wait

np = pytest.importorskip("numpy")
pytestmark = [pytest.mark.usefixtures("device_memory"), pytest.mark.filterwarnings("error")]

VALUES = np.arange(1, 13, dtype="f4").reshape(3, 4)


class ByDLPack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("type", ctypes.c_uint8 * 4),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("offset", ctypes.c_uint64),
    )


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(Tensor))
def describe(array, tensor):
    tensor[0] = Tensor(array.address - 8, (2, 0), 2, (2, 32, 1, 0), array.shape.ctypes.data, 0, 8)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(ctypes.c_void_p))
def current_stream(_type, _device, stream):
    ByExchange.asked += 1
    stream[0] = None
    return 0


EXCHANGE = (ctypes.c_void_p * 7)(
    1, 0, 0, 0, 0, *(ctypes.cast(it, ctypes.c_void_p) for it in (describe, current_stream))
)
NAME = b"dlpack_exchange_api"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)


class ByExchange:
    """A matrix of float32 on the device."""

    __dlpack_c_exchange_api__ = new_capsule(("PyCapsule_New", ctypes.pythonapi))(EXCHANGE, NAME, 0)
    asked = 0

    def __init__(self, values):
        self.address, self.shape = OnDevice(values).address, np.array(values.shape, "i8")


def test_the_exchange_interface_gives_the_array_and_the_stream():
    dsts = np.zeros((5, 3, 4), "f4")
    copytune.copy_batch(dsts, [ByExchange(VALUES)] * 5)
    wait()
    assert (dsts == VALUES).all() and ByExchange.asked == 1
    with pytest.warns(match="differ in type"):
        copytune.copy(np.zeros((3, 4), "i4"), ByExchange(VALUES))


def test_dlpack_keeps_strides_and_types():
    dst = np.zeros((4, 3), "f4")
    copytune.copy(ByDLPack(dst), ByDLPack(VALUES.T))
    wait()
    assert np.array_equal(dst, VALUES.T)
    with pytest.warns(match="differ in type"):
        copytune.copy(ByDLPack(dst.view("i4")), VALUES.T)


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("tensor", Tensor),
    )


class Producer:
    """A matrix of float32 on the device, which lists the stream of each export."""

    def __init__(self, values, read_only=False):
        self.memory, self.shape = OnDevice(values), np.array(values.shape, "i8")
        tensor = Tensor(self.memory.address, (2, 0), 2, (2, 32, 1, 0), self.shape.ctypes.data)
        self.managed, self.streams = Versioned((1, 0), flags=read_only, tensor=tensor), []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, *, stream=None, max_version=None):
        if self.managed.flags and not max_version:
            raise BufferError("only DLPack 1 can say that it is read-only")
        self.streams.append(stream)
        wrap = new_capsule(("PyCapsule_New", ctypes.pythonapi))
        if max_version:
            return wrap(ctypes.byref(self.managed), b"dltensor_versioned", 0)
        return wrap(ctypes.byref(self.managed.tensor), b"dltensor", 0)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


@pytest.mark.parametrize("kind", [Producer, OldProducer])
@pytest.mark.parametrize("named", [None, 0, 1, 2, "created"])
def test_a_device_array_is_exported_once_with_the_calls_stream(kind, named):
    stream = make("cuStreamCreate", 1) if named == "created" else named
    dst, src = kind(0 * VALUES), kind(VALUES)
    copytune.copy(dst, src, stream=stream)
    wait(stream)
    assert dst.streams == src.streams == [stream or 1]
    assert np.array_equal(dst.memory.get(), VALUES)


def test_a_later_array_can_give_the_stream_of_an_export():
    stream = make("cuStreamCreate", 1)
    dst, src, other = Producer(0 * VALUES), Producer(VALUES), np.zeros_like(VALUES)
    copytune.copy_batch([dst, other], [src, OnDevice(VALUES, stream=stream)])
    copytune.copy_blocks(dst, src, [0], OnDevice(np.array([2]), stream=stream))
    wait(stream)
    assert dst.streams == src.streams == [stream] * 2
    assert np.array_equal(dst.memory.get(), VALUES[[2, 1, 2]]) and np.array_equal(other, VALUES)


def test_an_error_after_an_export_names_its_array():
    with pytest.raises(ValueError, match=r"srcs\[1\] has a mask"):
        copytune.copy_batch([Producer(VALUES)] * 2, [VALUES, OnDevice(VALUES, mask=1)])


def test_a_read_only_device_array_is_a_source_and_no_destination():
    array, result = Producer(VALUES, read_only=True), np.zeros_like(VALUES)
    with pytest.raises(ValueError, match=r"dsts\[0\] is read-only"):
        copytune.copy(array, result)
    copytune.copy(result, array)
    wait()
    assert np.array_equal(result, VALUES)


def test_the_cuda_array_interface():
    first, result = OnDevice(np.zeros_like(VALUES)), np.zeros((4, 3), "f4")
    copytune.copy(first, VALUES)
    first.__cuda_array_interface__ |= {"shape": (4, 3), "strides": (4, 16)}
    copytune.copy(result, first)
    wait()
    assert np.array_equal(result, VALUES.T)


def test_an_array_that_names_a_stream_is_copied_on_it_or_after_it():
    theirs, ours = make("cuStreamCreate", 1), make("cuStreamCreate", 1)
    for named, used in (None, theirs), (ours, ours):
        src, result = OnDevice(np.zeros_like(VALUES), stream=theirs), np.zeros_like(VALUES)
        copytune.copy(src, VALUES, stream=theirs)
        copytune.copy(result, src, stream=named)
        wait(used)
        assert np.array_equal(result, VALUES)


@pytest.mark.parametrize(
    ("more", "message"), [({"data": (1 << 20, True)}, "is read-only"), ({"mask": 1}, "has a mask")]
)
def test_what_the_interface_rules_out(more, message):
    with pytest.raises(ValueError, match=message):
        copytune.copy(OnDevice(VALUES, **more), VALUES)
