"""GroupNorm and its gradients against the definition, computed in float64."""

import pytest
import torch

SHAPES = [
    ((2, 6, 5), 3),
    ((3, 8, 7, 9), 1),
    ((3, 8, 7, 9), 4),
    ((2, 32, 17, 17), 8),
    ((1, 6, 3, 4, 5), 6),
]


def by_definition(inputs, groups, weight, bias):
    grouped = inputs.reshape(len(inputs), groups, -1)
    centred = grouped - grouped.mean(2, keepdim=True)
    normal = centred / (centred.square().mean(2, keepdim=True) + 1e-5).sqrt()
    along_channels = (-1, *[1] * (inputs.dim() - 2))
    return normal.reshape(inputs.shape) * weight.view(along_channels) + bias.view(along_channels)


def forward_and_backward(function, groups, inputs, weight, bias, upstream):
    leaves = [tensor.detach().requires_grad_() for tensor in (inputs, weight, bias)]
    output = function(leaves[0], groups, *leaves[1:])
    return [output.detach(), *torch.autograd.grad(output, leaves, upstream)]


@pytest.mark.parametrize("mean", [0, 3])
@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "groups"),
    SHAPES,
    ids=[f"{shape}/{groups}".replace(" ", "") for shape, groups in SHAPES],
)
def test_group_norm(shape, groups, dtype, layout, mean, on_device):
    generator = torch.Generator().manual_seed(0)
    sizes = (shape, shape[1:2], shape[1:2], shape)
    tensors = [torch.randn(size, generator=generator, dtype=dtype) for size in sizes]
    tensors[0] += mean
    if layout == "channels_last":
        tensors[0] = tensors[0].movedim(1, -1).contiguous().movedim(-1, 1)
    actual = forward_and_backward(torch.nn.functional.group_norm, groups, *map(on_device, tensors))
    expected = forward_and_backward(by_definition, groups, *(tensor.double() for tensor in tensors))
    tolerance = 5e-4 if dtype == torch.float32 else 1e-10
    torch.testing.assert_close(
        [each.cpu().double() for each in actual], expected, rtol=tolerance, atol=tolerance
    )
