import pytest
import torch
from torch import Tensor, nn

from torchcdk.local import FunctionDied

OUTPUTS = """
input: {type: float, shape: [2, 3]}
return:
  - {name: transposed, from: "0", type: float, nested: true}
  - {name: brain, from: 1.brain, type: float}
  - {name: second_row, from: "2.1", type: float}
  - {name: count, from: "4", type: long, item: true}
  - {name: flag, from: "5", type: bool, item: true}
  - {name: in_place, from: 1.plain, type: float, operations: relu_}
  - {name: afterwards, from: 1.plain, type: float}
  - {name: best, from: 1.plain, type: float, operations: topk, arguments: [2]}
  - name: chain
    from: 1.plain
    type: float
    operations: [permute, cumsum]
    arguments: [[[1, 0]], 0]
"""


class ManyOutputs(nn.Module):
    def forward(self, x: Tensor):
        named = {"brain": x.to(torch.bfloat16), "plain": x * 2}
        return x.t(), named, x.unbind(0), None, x.numel(), bool(x.sum() > 0)


class Flattening(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(3, 4, 3)
        self.dropout = nn.Dropout(0.9)

    def forward(self, x: Tensor):
        return self.dropout(self.conv(x)).view(x.size(0), -1)


class TakesList(nn.Module):
    def forward(self, images: list[Tensor]):
        return torch.stack([image.mean() * image.dim() for image in images])


class Picky(nn.Module):
    def forward(self, x: Tensor):
        if x.size(2) == 1:
            raise ValueError("too flat for me")
        if x.size(2) == 2:
            return x @ torch.ones(7, 7)
        if x.size(2) == 3:
            return x.new_zeros([1 << 60])
        return x.sum()


def test_outputs_of_every_kind_and_operations_on_them(workshop):
    x = torch.tensor([[0.1, -2.0, 3.3], [4.0, -0.5, 6.0]])
    with workshop.start(workshop.build(OUTPUTS, ManyOutputs())) as fn:
        reply = fn.invoke({"data": x.tolist()}).json()
    assert reply.pop("count") == 6
    assert reply.pop("flag") is True
    torch.testing.assert_close(
        {name: torch.tensor(values, dtype=torch.float32) for name, values in reply.items()},
        {
            "transposed": x.t(),
            "brain": x.bfloat16().float().flatten(),
            "second_row": x[1],
            "in_place": (x * 2).relu().flatten(),
            "afterwards": (x * 2).flatten(),
            "best": (x * 2).topk(2).values.flatten(),
            "chain": (x * 2).t().cumsum(0).flatten(),
        },
    )


def test_a_model_saved_in_training_mode_that_calls_view(serving, image):
    model = Flattening().train()
    with serving(model) as fn:
        reply = fn.invoke({"data": image.tolist()}).json()
    assert reply["output"] == pytest.approx(model.eval()(image).flatten().tolist(), abs=1e-5)


def test_a_list_parameter_gets_the_first_axis_unbound(serving, image):
    images = torch.cat([image, image + 1])
    with serving(TakesList()) as fn:
        reply = fn.invoke({"data": images.tolist()}).json()
    assert reply["output"] == pytest.approx(TakesList()(list(images)).tolist(), abs=1e-5)


def test_a_models_errors_are_short_and_the_process_lives(serving):
    with serving(Picky()) as fn:
        raised, mismatch, huge, fine = (
            fn.invoke({"data": torch.ones(1, 3, height, 2).tolist()}).json()
            for height in (1, 2, 3, 4)
        )
    assert raised["errorType"] == mismatch["errorType"] == "ModelError"
    assert raised["errorMessage"] == "ValueError: too flat for me"
    assert mismatch["errorMessage"] == "mat1 and mat2 shapes cannot be multiplied (6x2 and 7x7)"
    assert huge["errorType"] == "TooLarge"
    assert fine["output"] == [24]


def test_a_file_that_is_not_torchscript_fails_the_start(workshop, libtorch_package, tmp_path):
    torch.save(nn.Linear(2, 2).state_dict(), tmp_path / "model.ptc")
    with (
        pytest.raises(FunctionDied, match=r"Cannot load .*model\.ptc as TorchScript") as caught,
        workshop.start(libtorch_package, env={"TORCHCDK_LAYER_DIR": str(tmp_path)}) as fn,
    ):
        fn.invoke({})
    assert "frame #" not in str(caught.value)
