# SPDX-License-Identifier: Apache-2.0
"""to_device and to_host."""

from collections import OrderedDict, namedtuple

import copytune
import pytest

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch has no GPU")

Pair = namedtuple("Pair", "left right")


def storage_of(tensor):
    return tensor.untyped_storage().data_ptr()


@pytest.mark.parametrize("pin_memory", [False, True])
def test_a_state_dict_goes_there_and_back_with_its_ties(pin_memory):
    model = torch.nn.Sequential(
        torch.nn.Embedding(50, 8), torch.nn.BatchNorm1d(8), torch.nn.Linear(8, 50)
    )
    model[2].weight = model[0].weight
    state = model.state_dict()
    there = copytune.to_device(state)
    back = copytune.to_host(there, pin_memory=pin_memory)
    for moved, device in (there, "cuda"), (back, "cpu"):
        assert type(moved) is OrderedDict and moved._metadata == state._metadata
        assert list(moved) == list(state)
        assert all(it.device.type == device for it in moved.values())
        assert all(torch.equal(moved[key].cpu(), state[key]) for key in state)
        assert moved["0.weight"].data_ptr() == moved["2.weight"].data_ptr()
        assert len(set(map(storage_of, moved.values()))) == len(state) - 1
    assert back["2.bias"].is_pinned() == pin_memory


def test_the_structure_and_all_else_is_kept():
    tensor, already = torch.arange(4), torch.ones(1, device="cuda")
    tree = {"a": [tensor, Pair(tensor, 3)], "b": (None, "text", already), "c": torch.empty(0, 2)}
    moved = copytune.to_device(tree, 0, non_blocking=True)
    assert moved["a"][0] is moved["a"][1].left and moved["a"][1].right == 3
    assert moved["a"][0].is_cuda and moved["a"][0].tolist() == [0, 1, 2, 3]
    assert moved["b"][:2] == (None, "text") and moved["b"][2] is already
    assert moved["c"].shape == (0, 2) and moved["c"].is_cuda and tree["a"][0] is tensor
    assert copytune.to_device(tensor).is_cuda and copytune.to_host([]) == []


def test_views_share_only_where_they_overlap():
    whole = torch.arange(10000.0)
    views = [whole[101:200], whole[150:300].view(10, 15).T, whole[160:162].view(torch.int64)]
    views += whole[5000:5010], whole[9000::100], whole[8000:8001].expand(3, 2)
    moved = copytune.to_device(views)
    assert all(torch.equal(it.cpu(), view) for it, view in zip(moved, views, strict=True))
    assert len(set(map(storage_of, moved))) == 4
    assert max(it.untyped_storage().nbytes() for it in moved) < 2000
    moved[0][49] = -1
    assert moved[1][0, 0] == -1


def test_what_is_more_than_bytes_is_left_to_pytorch():
    weight, complex_ = torch.ones(3, requires_grad=True), torch.tensor([1 + 2j]).conj()
    moved = copytune.to_device([weight, complex_, torch.eye(2).to_sparse()])
    moved[0].sum().backward()
    assert weight.grad.tolist() == [1] * 3
    assert moved[1].tolist() == [1 - 2j] and moved[2].to_dense().tolist() == [[1, 0], [0, 1]]


def test_the_device_must_be_a_gpu():
    with pytest.raises(ValueError, match="to_host"):
        copytune.to_device([], "cpu")
