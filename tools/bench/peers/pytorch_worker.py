"""The workloads in PyTorch's best form. Usage: pytorch_worker.py WORKLOAD eager|compiled"""

import sys
from collections.abc import Callable

import torch
from torch import Tensor, nn

import torch_models
from sizes import BATCH_SIZE, CLASSES, GPT, GPT_BATCH_SIZE
from worker import Run, serve

# Either torch.compile or a function that changes nothing.
Compiler = Callable[[Callable], Callable]


def channels_last(x: Tensor) -> Tensor:
    return x.to(memory_format=torch.channels_last) if x.dim() == 4 else x


def training(model: nn.Module, inputs: Tensor, labels: Tensor, compiler: Compiler) -> Run:
    model, inputs = model.to(memory_format=torch.channels_last), channels_last(inputs)
    adam = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)

    @compiler
    def loss_of(inputs: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(model(inputs), labels)

    def step() -> float:
        adam.zero_grad()
        loss = loss_of(inputs, labels)
        loss.backward()
        adam.step()
        return loss.item()

    return step


def inference(workload: str, compiler: Compiler) -> Run:
    model, inputs = torch_models.inference(workload)
    torch.set_grad_enabled(False)
    # Calling a module would add to the cost of a single op.
    if workload == "dispatch":
        a, b = inputs
        return lambda: a + b
    forward = compiler(model.to(memory_format=torch.channels_last).requires_grad_(False))
    inputs = [channels_last(x) for x in inputs]
    return lambda: forward(*inputs)


def prepare(workload: str, compiler: Compiler) -> Run:
    labels = torch.randint(CLASSES, (BATCH_SIZE,))
    match workload:
        case "mlp":
            return training(torch_models.mlp(), torch.randn(BATCH_SIZE, 784), labels, compiler)
        case "cnn":
            return training(torch_models.cnn(), torch.randn(BATCH_SIZE, 1, 28, 28), labels, compiler)
        case "gpt":
            tokens, targets = torch.randint(GPT.vocabulary, (2, GPT_BATCH_SIZE, GPT.length))
            return training(torch_models.Gpt(), tokens, targets.flatten(), compiler)
    return inference(workload, compiler)


def main() -> None:
    workload, form = sys.argv[1:]
    torch.manual_seed(0)
    # Adam's moments decay into denormals once a batch is learnt. This comes first, so that new threads inherit it.
    torch.set_flush_denormal(True)
    run = prepare(workload, torch.compile if form == "compiled" else lambda function: function)
    serve(f"PyTorch {torch.__version__}", run)


if __name__ == "__main__":
    main()
