"""The benchmark's architectures in PyTorch. Batch norm is already folded into the convolutions."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from sizes import BERT, CLASSES, GPT, IMAGE_CLASSES, Transformer


class Apply(nn.Module):
    def __init__(self, function: Callable[..., Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.function(*inputs)


def gelu_chain(x: Tensor) -> Tensor:
    return 0.5 * x * (1 + torch.tanh(0.79788456 * (x + 0.044715 * x**3)))


def mlp() -> nn.Module:
    return nn.Sequential(nn.Linear(784, 256), nn.ReLU(inplace=True), nn.Linear(256, CLASSES))


def convolution(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, groups=groups)


def cnn() -> nn.Module:
    return nn.Sequential(
        convolution(1, 32, 3),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        convolution(32, 64, 3),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(7 * 7 * 64, 128),
        nn.ReLU(inplace=True),
        nn.Linear(128, CLASSES),
    )


class Residual(nn.Module):
    def __init__(self, branch: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.branch, self.shortcut = branch, shortcut

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x).add_(self.shortcut(x))


def classifier(features: list[nn.Module], width: int) -> nn.Module:
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, IMAGE_CLASSES)]
    return nn.Sequential(*features, *head)


def resnet50() -> nn.Module:
    """Keras's variant, which strides in a block's first convolution. torchvision's does more work."""
    layers = [convolution(3, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, padding=1)]
    inputs = 64
    for width, blocks, first_stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        for block in range(blocks):
            stride = first_stride if block == 0 else 1
            branch = nn.Sequential(
                convolution(inputs, width, 1, stride),
                nn.ReLU(inplace=True),
                convolution(width, width, 3),
                nn.ReLU(inplace=True),
                convolution(width, 4 * width, 1),
            )
            shortcut = convolution(inputs, 4 * width, 1, stride) if block == 0 else nn.Identity()
            layers += [Residual(branch, shortcut), nn.ReLU(inplace=True)]
            inputs = 4 * width
    return classifier(layers, inputs)


def inverted_block(inputs: int, outputs: int, expansion: int, stride: int) -> nn.Module:
    width = inputs * expansion
    expand = [convolution(inputs, width, 1), nn.ReLU6(inplace=True)] if expansion > 1 else []
    branch = nn.Sequential(
        *expand,
        convolution(width, width, 3, stride, groups=width),
        nn.ReLU6(inplace=True),
        convolution(width, outputs, 1),
    )
    return Residual(branch, nn.Identity()) if inputs == outputs and stride == 1 else branch


def mobilenet_v2() -> nn.Module:
    layers = [convolution(3, 32, 3, 2), nn.ReLU6(inplace=True), inverted_block(32, 16, 1, 1)]
    inputs = 16
    stages = (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)
    for outputs, blocks, first_stride in stages:
        for block in range(blocks):
            layers.append(inverted_block(inputs, outputs, 6, first_stride if block == 0 else 1))
            inputs = outputs
    return classifier([*layers, convolution(inputs, 1280, 1), nn.ReLU6(inplace=True)], 1280)


class Attention(nn.Module):
    def __init__(self, sizes: Transformer) -> None:
        super().__init__()
        self.heads = (sizes.length, sizes.heads, sizes.width // sizes.heads)
        self.project = nn.Linear(sizes.width, 3 * sizes.width)
        self.combine = nn.Linear(sizes.width, sizes.width)

    def forward(self, x: Tensor, visible: Tensor | None = None) -> Tensor:
        """Causal, unless `visible` says which keys count."""
        parts = self.project(x).chunk(3, dim=-1)
        q, k, v = (part.view(-1, *self.heads).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(q, k, v, visible, is_causal=visible is None)
        return self.combine(mixed.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, sizes: Transformer) -> None:
        super().__init__()
        width = sizes.width
        self.attend = Attention(sizes)
        self.feed = nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)


class Stack(nn.Module):
    def __init__(self, sizes: Transformer, outputs: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(sizes.vocabulary, sizes.width)
        self.positions = nn.Parameter(torch.randn(sizes.length, sizes.width))
        self.blocks = nn.ModuleList(Block(sizes) for _ in range(sizes.depth))
        self.norm = nn.LayerNorm(sizes.width)
        self.head = nn.Linear(sizes.width, outputs)


class Gpt(Stack):
    def __init__(self, sizes: Transformer = GPT) -> None:
        super().__init__(sizes, sizes.vocabulary)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.tokens(tokens) + self.positions
        for block in self.blocks:
            x = x + block.attend(block.first_norm(x))
            x = x + block.feed(block.second_norm(x))
        return self.head(self.norm(x)).flatten(0, 1)


class Bert(Stack):
    def __init__(self) -> None:
        super().__init__(BERT, BERT.width)

    def forward(self, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        x = self.norm(self.tokens(tokens) + self.positions)
        # As a bias, the mask is converted once and not in every layer.
        visible = (mask[:, None, None, :] - 1) * 1e9
        for block in self.blocks:
            x = block.first_norm(x + block.attend(x, visible))
            x = block.second_norm(x + block.feed(x))
        return x, torch.tanh(self.head(x[:, 0]))


def inference(workload: str) -> tuple[nn.Module, tuple[Tensor, ...]]:
    """A workload that trains nothing, as a module and its inputs."""
    match workload:
        case "dispatch":
            return Apply(torch.add), (torch.randn(4), torch.randn(4))
        case "matmul":
            return Apply(torch.matmul), (torch.randn(1024, 1024), torch.randn(1024, 1024))
        case "chain":
            return Apply(gelu_chain), (torch.randn(2**22),)
        case "bert":
            tokens = torch.randint(BERT.vocabulary, (1, BERT.length), dtype=torch.int32)
            return Bert().eval(), (tokens, torch.ones(1, BERT.length))
    build = {"resnet50": resnet50, "mobilenet_v2": mobilenet_v2}[workload]
    return build().eval(), (torch.randn(1, 3, 224, 224),)
