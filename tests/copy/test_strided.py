# SPDX-License-Identifier: Apache-2.0
"""copytune_memcpy_2d_async over the stand-in driver."""

import random

import pytest
from copying import (
    COPIES,
    INVALID_VALUE,
    LEGACY,
    ROUTES,
    STRATEGIES,
    STRIDED_TIMES,
    always,
    staged,
    strategies_of,
    timed,
)
from support import KIB, MIB, needs_kernels


class Rectangle:
    """Rows of random bytes, with padding in the destination that must stay zero."""

    def __init__(self, client, route, width, height, gaps=(3, 5), src=None):
        self.client, self.width, self.height = client, width, height
        self.dst_pitch, self.src_pitch = (width + gap for gap in gaps)
        data = random.Random(width).randbytes(self.src_pitch * height - gaps[1])
        self.src = src or client.allocate(ROUTES[route][0], len(data))
        client.put(self.src, data)
        rows = (data[at : at + width] for at in range(0, len(data), self.src_pitch))
        self.expected = bytes(gaps[0]).join(rows)
        self.dst = client.allocate(ROUTES[route][1], len(self.expected))

    def submit(self, stream):
        sides = self.dst, self.dst_pitch, self.src, self.src_pitch
        return self.client.call("copytune_memcpy_2d_async", *sides, self.width, self.height, stream)

    def arrived(self):
        return self.client.get(self.dst, len(self.expected)) == self.expected

    def copy(self, standin, stream):
        """Checks every byte, and returns the strategies that ran."""
        self.client.put(self.dst, bytes(len(self.expected)))
        ran = strategies_of(standin, lambda: self.submit(stream))
        self.client.cuda("cuStreamSynchronize", stream)
        assert self.arrived()
        return ran


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_rectangle_is_one_call_on_every_route(standin, start, strategy):
    client, stream = start(always(strategy))
    for route in ROUTES:
        expected = "kernel" if strategy == "kernel" and "pageable" not in route else "loop"
        for width, height, gaps in (1, 700, (1, 0)), (48, 50, (0, 16)), (5001, 3, (3, 5)):
            it = Rectangle(client, route, width, height, gaps)
            assert it.copy(standin, stream) == it.copy(standin, LEGACY) == [expected]


def test_rows_with_no_gaps_are_a_single_copy(standin, start):
    client, stream = start()
    assert Rectangle(client, "d2d", 100, 100, (0, 0)).copy(standin, stream) == ["overlap"]
    assert Rectangle(client, "d2d", 100, 1).copy(standin, stream) == ["overlap"]
    assert Rectangle(client, "d2d", 100, 2).copy(standin, stream) == ["loop"]


@pytest.mark.parametrize("link", STRATEGIES[1::2])
@pytest.mark.parametrize("route", ["pageable-h2d", "pageable-d2h"])
def test_staging_cuts_rows_of_any_width(standin, start, route, link):
    client, stream = start(staged(link=link), late=1)
    for width, height in (12, 25000), (50 * KIB + 1, 7), (300 * KIB + 1, 3):
        for gaps in (0, 9), (9, 0), (3, 5):
            if link == "kernel" or width > 12 or gaps == (3, 5):
                assert len(Rectangle(client, route, width, height, gaps).copy(standin, stream)) > 2


def test_without_pinned_memory_the_driver_takes_the_rows(standin, start):
    client, stream = start(staged(), load=False, starve="pinned")
    assert Rectangle(client, "pageable-h2d", 1000, 300).copy(standin, stream) == ["loop"]


def test_what_is_refused_enqueues_nothing(standin, start):
    client, stream = start()
    memory = client.allocate("device", MIB)

    def result(dst=memory, dst_pitch=8, src=memory + KIB, src_pitch=8, width=4, height=2):
        sides = dst, dst_pitch, src, src_pitch
        return client.call("copytune_memcpy_2d_async", *sides, width, height, stream)

    for wrong in (
        {"dst_pitch": 3},
        {"src_pitch": 3},
        {"src_pitch": 3, "height": 1},
        {"dst": 0},
        {"src": 0},
        {"height": 2**61 + 1},
        {"dst_pitch": 2**63},
        {"src_pitch": 2**64 - 8},
        {"dst_pitch": 2**32, "src_pitch": 2**32, "width": 2**32, "height": 2**32},
        {"height": MIB},
    ):
        assert result(**wrong) == INVALID_VALUE, wrong
    assert result(dst=0, width=0) == result(src=0, height=0) == 0
    assert not standin.calls(*COPIES)


def test_a_pitch_beyond_the_drivers_limit(standin, start):
    client, stream = start()
    dst, src = client.allocate("device", 8), client.allocate("device", 2**31 + 4)
    client.put(src, b"near")
    client.put(src + 2**31, b" far")
    assert client.call("copytune_memcpy_2d_async", dst, 4, src, 2**31, 4, 2, stream) == 0
    assert client.get(dst, 8) == b"near far"


def test_rows_across_a_seam(standin, start):
    client, stream = start()
    memory = client.pageable(MIB)
    for half in memory, memory + 8 * KIB:
        client.cuda("cuMemHostRegister", half, 8 * KIB, 0)
    assert Rectangle(client, "h2d", 995, 12, src=memory).copy(standin, stream) == ["overlap"]


@pytest.mark.parametrize("strategy", STRATEGIES[::3])
def test_a_captured_rectangle_replays(start, strategy):
    client, stream = start(always(strategy))
    it = Rectangle(client, "h2d", 12, 100)
    client.cuda("cuStreamBeginCapture", stream, 0)
    assert it.submit(stream) == 0
    graph = client.make("cuStreamEndCapture", before=[stream])
    assert not it.arrived()
    client.cuda("cuGraphLaunch", graph, stream)
    assert it.arrived()


@needs_kernels
class TestChoice:
    def test_it_depends_on_the_rows_and_on_where_the_gaps_are(self, standin, start):
        client, stream = start(timed(**STRIDED_TIMES))
        for width, height, gaps, strategy in (
            (4, 100, (60, 0), "loop"),
            (4, 20000, (60, 0), "kernel"),
            (4, 20000, (0, 60), "loop"),
            (4096, 500, (60, 0), "loop"),
        ):
            assert Rectangle(client, "h2d", width, height, gaps).copy(standin, stream) == [strategy]

    def test_beside_compute_an_upload_keeps_to_the_copy_engine(self, standin, start):
        client, stream = start(timed(**STRIDED_TIMES))
        it = Rectangle(client, "h2d", 4, 5000, (60, 0))
        assert it.copy(standin, stream) == ["kernel"]
        client.cuda("standin_compute", client.stream(), 400, 1500, 400)
        assert [it.copy(standin, stream) for _ in range(32)][-1] == ["loop"]
