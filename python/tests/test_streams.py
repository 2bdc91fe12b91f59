# SPDX-License-Identifier: Apache-2.0
"""Which stream a call means. The frameworks are played, since the cases need two GPUs and both."""

import sys
from types import SimpleNamespace as Fake

import pytest
from copytune._streams import NO_DEVICE, resolve

LEGACY, PER_THREAD, OURS, THEIRS = 1, 2, 0x1000, 0x2000


def torch_stream(handle, device):
    return Fake(cuda_stream=handle, device=Fake(index=device))


def warp_stream(handle, device):
    return Fake(cuda_stream=handle, device=Fake(ordinal=device))


@pytest.fixture
def play(monkeypatch):
    """Takes each framework's current streams, by device; GPU 0 is current."""

    def frameworks(torch=(0, 0), cupy=(0, 0)):
        torch_cuda = Fake(
            is_initialized=lambda: True,
            current_device=lambda: 0,
            current_stream=lambda device: torch_stream(torch[device], device),
        )
        cupy_cuda = Fake(
            is_available=lambda: True,
            runtime=Fake(getDevice=lambda: 0),
            get_current_stream=lambda device: Fake(__cuda_stream__=lambda: (0, cupy[device])),
        )
        monkeypatch.setitem(sys.modules, "torch", Fake(cuda=torch_cuda))
        monkeypatch.setitem(sys.modules, "cupy", Fake(cuda=cupy_cuda))

    return frameworks


@pytest.mark.parametrize(
    ("current", "stream", "owners", "handle", "device"),
    [
        ({}, None, [], LEGACY, NO_DEVICE),
        ({"torch": (OURS, 0)}, None, [], OURS, NO_DEVICE),
        ({"cupy": (OURS, 0)}, None, [], OURS, NO_DEVICE),
        ({"torch": (THEIRS, 0), "cupy": (OURS, 0)}, None, [("cupy", 0)], OURS, 0),
        ({"torch": (THEIRS, OURS)}, None, [("torch", 1)], OURS, 1),
        ({"torch": (THEIRS, 0)}, None, [("torch", 1)], LEGACY, 1),
        ({"cupy": (PER_THREAD, PER_THREAD)}, None, [("cupy", 1)], PER_THREAD, 1),
        ({}, None, [("torch", 1), ("cupy", 1), (0, 1)], LEGACY, 1),
        ({"torch": (THEIRS, 0)}, OURS, [("torch", 0), ("torch", 1)], OURS, NO_DEVICE),
        ({}, 0, [("torch", 1)], LEGACY, 1),
        ({}, torch_stream(0, 1), [("torch", 0)], LEGACY, 1),
        ({}, warp_stream(OURS, 0), [], OURS, 0),
        ({}, warp_stream(None, 1), [(None, 0)], LEGACY, 1),
        ({}, Fake(cuda_stream=0), [(None, 1)], LEGACY, 1),
        ({}, Fake(cuda_stream=OURS, device="cuda:0"), [], OURS, NO_DEVICE),
        ({}, None, [(None, 1)], LEGACY, 1),
        ({"torch": (OURS, 0)}, None, [(None, 0)], OURS, 0),
        ({}, None, [(OURS, NO_DEVICE)], OURS, NO_DEVICE),
        ({"torch": (OURS, 0)}, None, [("torch", 0), (THEIRS, NO_DEVICE)], OURS, 0),
    ],
)
def test_the_stream_and_its_device(play, current, stream, owners, handle, device):
    play(**current)
    assert resolve(stream, set(owners)) == (handle, device)


@pytest.mark.parametrize(
    ("current", "owners"),
    [
        ({"torch": (OURS, 0), "cupy": (THEIRS, 0)}, []),
        ({"torch": (OURS, 0)}, [("torch", 0), ("cupy", 0)]),
        ({}, [("torch", 0), ("torch", 1)]),
    ],
)
def test_a_doubt_is_refused(play, current, owners):
    play(**current)
    with pytest.raises(ValueError, match="pass stream="):
        resolve(None, set(owners))
