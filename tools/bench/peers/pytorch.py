"""The workloads in PyTorch's best form. Usage: pytorch.py WORKLOAD eager|compiled"""

import sys
from collections.abc import Callable

import torch
from torch import nn

from worker import Run, serve

BATCH_SIZE = 64
CLASSES = 10

# Either torch.compile or a function that changes nothing.
Compiler = Callable[[Callable], Callable]


def dispatch(_: Compiler) -> Run:
    a, b = torch.randn(4), torch.randn(4)
    return lambda: a + b


def matmul(_: Compiler) -> Run:
    a, b = torch.randn(1024, 1024), torch.randn(1024, 1024)
    return lambda: a @ b


def chain(compiler: Compiler) -> Run:
    @compiler
    def gelu(x: torch.Tensor) -> torch.Tensor:
        return 0.5 * x * (1 + torch.tanh(0.79788456 * (x + 0.044715 * x**3)))

    x = torch.randn(2**22)
    return lambda: gelu(x)


def training(model: nn.Module, inputs: torch.Tensor, compiler: Compiler) -> Run:
    labels = torch.randint(CLASSES, (BATCH_SIZE,))
    adam = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)

    @compiler
    def loss_of(inputs: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return nn.functional.cross_entropy(model(inputs), labels)

    def step() -> float:
        adam.zero_grad()
        loss = loss_of(inputs, labels)
        loss.backward()
        adam.step()
        return loss.item()

    return step


def mlp(compiler: Compiler) -> Run:
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(inplace=True), nn.Linear(256, CLASSES))
    return training(model, torch.randn(BATCH_SIZE, 784), compiler)


def cnn(compiler: Compiler) -> Run:
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(7 * 7 * 64, 128),
        nn.ReLU(inplace=True),
        nn.Linear(128, CLASSES),
    )
    images = torch.randn(BATCH_SIZE, 1, 28, 28).to(memory_format=torch.channels_last)
    return training(model.to(memory_format=torch.channels_last), images, compiler)


WORKLOADS = {"dispatch": dispatch, "matmul": matmul, "chain": chain, "mlp": mlp, "cnn": cnn}
COMPILERS = {"eager": lambda function: function, "compiled": torch.compile}


def main() -> None:
    workload, form = sys.argv[1:]
    torch.manual_seed(0)
    # Adam's moments decay into denormals once a batch is learnt. This comes first, so that new threads inherit it.
    torch.set_flush_denormal(True)
    run = WORKLOADS[workload](COMPILERS[form])
    serve(f"PyTorch {torch.__version__} on {torch.get_num_threads()} threads", run)


if __name__ == "__main__":
    main()
