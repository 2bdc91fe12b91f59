# SPDX-License-Identifier: Apache-2.0
"""The installed package with PyTorch."""

from concurrent.futures import ThreadPoolExecutor

import copytune
import pytest
from driver import wait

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
@pytest.mark.parametrize("replaces_data", [False, True])
def test_a_dropped_pinned_source_is_not_reused_too_soon(replaces_data):
    dst = torch.zeros(1 << 16, device="cuda")
    for value in range(1, 6):
        torch.cuda._sleep(SPIN_CYCLES // 10)
        src = torch.full((1 << 16,), float(value)).pin_memory()
        copytune.copy(dst, src)
        if replaces_data:
            src.data = torch.empty(0)
        else:
            del src
        torch.full((1 << 16,), -1.0).pin_memory()
        assert dst.unique().tolist() == [value]


@pytest.mark.parametrize("blocks", [False, True])
def test_backward_raises_if_a_saved_tensor_was_written(device_memory, blocks):
    weight, saved = torch.ones(4, requires_grad=True), torch.ones(4)
    loss = (weight * saved).sum()
    if blocks:
        copytune.copy_blocks(saved, torch.zeros(4), [0], [0])
    else:
        copytune.copy(saved, torch.zeros(4))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_parameters_and_inference_tensors_can_be_written(device_memory):
    parameter = torch.nn.Parameter(torch.zeros(4))
    with torch.no_grad():
        copytune.copy(parameter, torch.ones(4))
    with torch.inference_mode():
        copytune.copy(made_here := torch.zeros(4), parameter)
    wait()
    assert made_here.tolist() == [1] * 4


def test_types_that_dlpack_lacks_are_copied(device_memory):
    src, dst = (torch.full((4,), value, dtype=torch.uint8).view(torch.bits8) for value in (7, 0))
    copytune.copy(dst, src)
    wait()
    assert dst.view(torch.uint8).tolist() == [7] * 4


def test_float16_into_bfloat16_warns(device_memory):
    with pytest.warns(match="differ in type"):
        copytune.copy(torch.zeros(4, dtype=torch.bfloat16), torch.ones(4, dtype=torch.float16))


@gpu
@pytest.mark.parametrize("source", PLACES)
def test_views_are_copied_by_value(source):
    whole = torch.empty(6, 16, 20, 30, **PLACES[source]).normal_()
    last = whole.permute(0, 3, 1, 2)
    for src in last, whole[:, 3:9], whole[1:, :, 2:, :7], whole[0, 0].T, whole[:1].expand_as(whole):
        like, dense = (torch.zeros_like(it, device="cuda") for it in (src, src.contiguous()))
        back = torch.zeros(*src.shape, 2, **PLACES[source])[..., 0]
        copytune.copy_batch([like, dense], [src, src])
        copytune.copy(back, dense)
        torch.cuda.synchronize()
        assert all(torch.equal(it.cpu(), src.cpu()) for it in (like, dense, back))


@gpu
def test_a_graph_replays_blocks_with_new_indices():
    src, dst = torch.randn(2, 3, 8, 100, device="cuda")
    pairs, graph = torch.tensor([[0, 1], [2, 3]], device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        copytune.copy_blocks(dst, src, pairs[:, 0], pairs[:, 1], dim=1)
    for _ in range(3):
        pairs.copy_(torch.randperm(8)[:4].view(2, 2))
        expected = dst.clone()
        expected[:, pairs[:, 0]] = src[:, pairs[:, 1]]
        graph.replay()
        assert torch.equal(dst, expected)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=gpu)])
def test_compiled_code_has_no_graph_break(device_memory, device):
    def step(first, second, cache, src, to):
        copytune.copy(first, src + 1)
        copytune.copy_batch([second[::2]], [first[::2]], kernel=False)
        copytune.copy_blocks([cache], [second], to, [0, 2])
        return copytune.to_device({"sum": cache * 2})["sum"] if device == "cuda" else None

    def results(function):
        tensors = [torch.zeros(4, 8, device=device) for _ in range(3)]
        src, to = torch.arange(32.0, device=device).view(4, 8), torch.tensor([3, 1], device=device)
        doubled = function(*tensors, src, to)
        wait()
        return [it.tolist() for it in (*tensors, doubled) if it is not None]

    backend = "inductor" if device == "cuda" else "eager"  # the CPU does not wait for a stream
    assert results(torch.compile(step, fullgraph=True, backend=backend)) == results(step)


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
        (torch.zeros(1).expand(4), torch.ones(4), "not C-contiguous"),
        (torch.zeros(4), torch.ones(4).to_sparse(), "not C-contiguous"),
        (torch.zeros(4), torch.ones(2, dtype=torch.complex64).conj(), "lazy view"),
        (torch.zeros(2), torch.ones(2, dtype=torch.complex64).conj().imag, "lazy view"),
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
