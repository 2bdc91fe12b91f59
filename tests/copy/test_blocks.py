# SPDX-License-Identifier: Apache-2.0
"""copytune_copy_blocks_async over the stand-in driver."""

import random
import struct

import pytest
from copying import (
    COPIES,
    INVALID_VALUE,
    NO_KERNEL,
    NO_LOAD,
    ROUTES,
    STRATEGIES,
    always,
    options,
    strategies_of,
    timed,
)
from support import needs_kernels

CAPTURE_UNSUPPORTED = 900


class Caches:
    """Two caches with an allocation for each layer, and indices that lie where `places` says."""

    def __init__(self, client, kinds, places=("pageable", "pageable"), **geometry):
        self.client, self.places = client, places
        self.layers, self.blocks = geometry.get("layers", 3), geometry.get("blocks", 20)
        self.size, self.index_bytes = geometry.get("size", 48), geometry.get("index_bytes", 8)
        self.strides = self.size + 5, self.size + 16
        draw = random.Random(self.blocks)
        count = geometry.get("count", 7)
        self.indices = [
            draw.sample(range(self.blocks), count) if place else list(range(count))
            for place in places
        ]
        self.data = [draw.randbytes(self.blocks * self.strides[1]) for _ in range(self.layers)]
        self.dsts = [client.allocate(kinds[1], self.blocks * self.strides[0]) for _ in self.data]
        self.srcs = [client.allocate(kinds[0], len(data)) for data in self.data]
        for src, data in zip(self.srcs, self.data, strict=True):
            client.put(src, data)
        self.flag = client.allocate("pinned", 4)

    def store(self, place, indices):
        if not place:
            return 0
        data = struct.pack(f"{len(indices)}{'i' if self.index_bytes == 4 else 'q'}", *indices)
        address = self.client.allocate(place, len(data))
        self.client.put(address, data)
        return address

    def members(self):
        members = {
            "size": 112,
            "layer_count": self.layers,
            "block_bytes": self.size,
            "index_count": len(self.indices[0]),
            "index_bytes": self.index_bytes,
        }
        for side, (name, layers) in enumerate((("dst", self.dsts), ("src", self.srcs))):
            members[f"{name}_layers"] = self.client.array(layers)
            members[f"{name}_stride"] = self.strides[side]
            members[f"{name}_blocks"] = self.blocks
            members[f"{name}_indices"] = self.store(self.places[side], self.indices[side])
        return {**members, "out_of_range": self.flag}

    def submit(self, stream, changes=None, **given):
        members = {**self.members(), **(changes or {})}.values()
        blocks = struct.pack(f"{len(members)}Q", *members)
        return self.client.call("copytune_copy_blocks_async", blocks, stream, options(**given))

    def arrived(self):
        for dst, data in zip(self.dsts, self.data, strict=True):
            expected = bytearray(self.blocks * self.strides[0])
            for to, of in zip(*self.indices, strict=True):
                if 0 <= to < self.blocks and 0 <= of < self.blocks:
                    block = data[of * self.strides[1] :][: self.size]
                    expected[to * self.strides[0] : to * self.strides[0] + self.size] = block
            if self.client.get(dst, len(expected)) != expected:
                return False
        return True

    def skipped(self):
        return self.client.get(self.flag, 4) == struct.pack("I", 1)

    def copy(self, standin, stream, **given):
        """Checks every byte, and returns the strategies that ran."""
        ran = strategies_of(standin, lambda: self.submit(stream, **given))
        assert self.arrived()
        return ran


ON_DEVICE = "device", "device"


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("route", ROUTES)
def test_host_indices_follow_the_policy(standin, start, strategy, route):
    client, stream = start(always(strategy))
    for places, index_bytes in (
        (("pageable", "pinned"), 4),
        ((None, "pageable"), 8),
        ((None, None), 0),
    ):
        caches = Caches(client, ROUTES[route], places, index_bytes=index_bytes)
        ran = caches.copy(standin, stream)
        assert not caches.skipped()
        expected = "batch" if strategy == "kernel" and "pageable" in route else strategy
        assert ran == [expected] * (21 if strategy == "loop" else 1)


def test_layers_with_no_indices_are_strided_copies(standin, start):
    client, stream = start(always("batch"))
    caches = Caches(client, ROUTES["h2d"], (None, None), count=10)
    assert caches.copy(standin, stream) == ["loop"] * 3


def test_what_is_refused_enqueues_nothing(standin, start):
    client, stream = start(always("loop"))
    caches = Caches(client, ON_DEVICE, ("pageable", None))
    for wrong in (
        {"size": 104},
        {"size": 120, "later": 1},
        {"index_bytes": 2},
        {"dst_indices": caches.members()["dst_indices"] + 4},
        {"dst_layers": 0},
        {"src_layers": client.array([*caches.srcs[:2], 0])},
        {"dst_stride": 47},
        {"src_stride": 2**62},
        {"dst_blocks": max(caches.indices[0])},
        {"dst_blocks": 2**32},
        {"src_blocks": 6},
        {"dst_indices": caches.store("pageable", [0, 1, 2, 3, 4, 5, -1])},
        {"out_of_range": caches.flag + 1},
    ):
        assert caches.submit(stream, wrong) == INVALID_VALUE, wrong
    assert caches.submit(stream, flags=0x8000) == INVALID_VALUE
    assert client.call("copytune_copy_blocks_async", 0, stream, 0) == INVALID_VALUE
    for empty in "layer_count", "block_bytes", "index_count":
        assert caches.submit(stream, {empty: 0, "dst_layers": 0}) == 0
    assert not standin.calls(*COPIES)
    assert caches.submit(stream, {"size": 120, "later": 0}) == 0
    assert caches.arrived()


@pytest.mark.parametrize("index_bytes", [4, 8])
@pytest.mark.parametrize("flags", [pytest.param(0, marks=needs_kernels), NO_KERNEL])
def test_a_device_index_out_of_range_is_skipped_and_noted(standin, start, flags, index_bytes):
    client, stream = start()
    caches = Caches(client, ON_DEVICE, ON_DEVICE, index_bytes=index_bytes)
    caches.indices[0][1], caches.indices[1][3] = 20, -1
    caches.indices[1][5] = 2 ** (8 * index_bytes - 2)
    caches.copy(standin, stream, flags=flags)
    assert caches.skipped()
    caches.indices[0] = [20] * 7
    assert caches.submit(stream, flags=flags) == 0


@needs_kernels
class TestDeviceIndices:
    @pytest.mark.parametrize("kinds", [ON_DEVICE, ROUTES["h2d"], ("managed", "device")], ids=str)
    def test_the_first_call_loads_the_kernel_and_none_waits(self, standin, start, kinds):
        client, stream = start(timed(), load=False)
        for places in ON_DEVICE, ("managed", "pageable"), (None, "device"):
            assert Caches(client, kinds, places).copy(standin, stream) == ["kernel"]
        assert not standin.calls("synchronize")

    @pytest.mark.parametrize(
        ("kinds", "given", "entry"),
        [
            (ROUTES["pageable-d2h"], {}, timed()),
            (ON_DEVICE, {"flags": NO_LOAD}, timed()),
            (ON_DEVICE, {"flags": NO_KERNEL}, timed()),
            (ON_DEVICE, {}, timed(dropped=["kernel"])),
            (ON_DEVICE, {}, timed(times={"d2d": {"batch": "1B 1"}})),
        ],
        ids=["pageable", "no-load", "no-kernel", "dropped", "barred"],
    )
    def test_without_the_kernel_they_are_fetched(self, standin, start, kinds, given, entry):
        client, stream = start(entry, load=False, late=1)
        caches = Caches(client, kinds, ON_DEVICE)
        client.cuda("cuStreamBeginCapture", stream, 0)
        assert caches.submit(stream, **given) == CAPTURE_UNSUPPORTED
        client.make("cuStreamEndCapture", before=[stream])
        assert caches.submit(stream, **given) == 0
        client.cuda("cuStreamSynchronize", stream)
        assert caches.arrived()
        assert not standin.calls("module")

    def test_busy_loads_only_under_capture(self, standin, start):
        client, stream = start(timed(), load=False)
        caches = Caches(client, ON_DEVICE, ON_DEVICE)
        assert "kernel" not in caches.copy(standin, stream, goal="busy")
        client.cuda("cuStreamBeginCapture", stream, 0)
        assert strategies_of(standin, lambda: caches.submit(stream, goal="busy")) == ["kernel"]


@needs_kernels
@pytest.mark.parametrize(
    ("layers", "count", "places", "launches"),
    [
        (32, 256, ("pageable", "pageable"), 1),
        (2, 4000, ("pageable", "device"), 2),
        (800, 2, ON_DEVICE, 2),
        (40, 3000, ("pageable", None), 2),
    ],
)
def test_long_tables_take_several_launches(standin, start, layers, count, places, launches):
    client, stream = start(always("kernel"), shared_blocks=1)
    caches = Caches(client, ON_DEVICE, places, layers=layers, blocks=count, count=count, size=2)
    assert caches.copy(standin, stream) == ["kernel"] * launches
