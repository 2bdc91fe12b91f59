"""The installed package with PyTorch."""

from concurrent.futures import ThreadPoolExecutor

import copytune
import pytest

torch = pytest.importorskip("torch")
gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")

PLACES = {"device": {"device": "cuda"}, "pinned": {"pin_memory": True}, "pageable": {}}
SPIN_CYCLES = 100_000_000


@gpu
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.uint8])
@pytest.mark.parametrize(
    ("to", "source"),
    [("device", place) for place in PLACES] + [("pinned", "device"), ("pageable", "device")],
)
def test_batches_take_every_route(to, source, dtype):
    lengths = [1, 0, 100_003, *range(1000, 1200)]
    srcs = [torch.empty(n + 1, dtype=dtype, **PLACES[source]).random_(1, 99)[1:] for n in lengths]
    dsts = [torch.zeros(n, dtype=dtype, **PLACES[to]) for n in lengths]
    copytune.copy_batch(dsts, srcs)
    torch.cuda.synchronize()
    assert all(torch.equal(dst.cpu(), src.cpu()) for dst, src in zip(dsts, srcs, strict=True))


@gpu
@pytest.mark.parametrize("way", ["current", "named", "handle", "addresses"])
def test_the_copy_follows_the_work_on_its_stream(way):
    src, dst = torch.zeros(2, 4096, dtype=torch.uint8, device="cuda")
    stream = torch.cuda.Stream()
    copytune.load_kernel(stream)
    src.fill_(1)  # a kernel's first launch waits for the device, which would hide a wrong stream
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(SPIN_CYCLES)
        src.fill_(7)
        if way == "current":
            copytune.copy(dst, src)
        elif way == "addresses":
            copytune.copy_addresses([dst.data_ptr()], [src.data_ptr()], 4096)
    if way in ("named", "handle"):
        copytune.copy(dst, src, stream=stream if way == "named" else stream.cuda_stream)
    torch.cuda.synchronize()
    assert dst.tolist() == [7] * 4096


@gpu
def test_a_graph_replays_the_batch():
    srcs, dsts = torch.zeros(2, 64, 1024, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        copytune.copy_batch(dsts, srcs)
    for _ in range(2):
        srcs.normal_()
        graph.replay()
        assert torch.equal(dsts, srcs)


@gpu
def test_a_new_thread_can_copy():
    src, dst = torch.rand(2, 1000, device="cuda")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(copytune.copy, dst, src).result()
    assert torch.equal(dst, src)


@gpu
def test_addresses_on_the_device_are_refused():
    with pytest.raises(TypeError, match="dsts must be in host memory"):
        copytune.copy_addresses(torch.zeros(1, dtype=torch.int64, device="cuda"), [0], 0)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="PyTorch has fewer than two GPUs")
def test_the_default_stream_is_that_of_the_tensors_device():
    src, dst = torch.zeros(2, 4096, device="cuda:1")
    with torch.cuda.device(1):
        src.fill_(1)
        torch.cuda._sleep(SPIN_CYCLES)
        src.fill_(7)
    copytune.copy(dst, src)
    assert dst.tolist() == [7] * 4096
    assert torch.cuda.current_device() == 0


@pytest.mark.parametrize(
    ("dst", "src", "message"),
    [
        (torch.zeros(4), torch.ones(4, dtype=torch.bfloat16), "16 bytes and .* has 8"),
        (torch.zeros(2, 3), torch.ones(3, 2).T, "not C-contiguous"),
        (torch.zeros(1).expand(4), torch.ones(4), "not C-contiguous"),
        (torch.zeros(4), torch.ones(4).to_sparse(), "not C-contiguous"),
        (torch.zeros(4), torch.ones(2, dtype=torch.complex64).conj(), "lazy view"),
        (torch.zeros(4), torch.ones(4, device="meta"), "meta device"),
        (torch.zeros(4, requires_grad=True), torch.ones(4), "read-only"),
    ],
)
def test_bad_tensors_are_refused(dst, src, message):
    with pytest.raises(ValueError, match=message):
        copytune.copy(dst, src)


def test_sizes_may_be_a_tensor():
    limit = copytune.threshold()
    for sizes in ([1], [limit + 1]):
        assert copytune.flags(torch.tensor(sizes)) == copytune.flags(sizes)
