"""The GPU workloads in eager PyTorch. Usage: pytorch_gpu_worker.py ASSIGNMENT, as in src/gpu/workloads.ts."""

import json
import sys

import torch

import torch_models
from pytorch_worker import channels_last, training
from sizes import CLASSES, Transformer
from worker import Run, serve


def eager(function: Run) -> Run:
    return function


def classifying(model: torch.nn.Module, *shape: int) -> Run:
    return training(model, torch.randn(shape), torch.randint(CLASSES, shape[:1]), eager)


def resnet50(batch: int, side: int) -> Run:
    torch.set_grad_enabled(False)
    model = torch_models.resnet50().eval().to(memory_format=torch.channels_last)
    images = channels_last(torch.randn(batch, 3, side, side))
    return lambda: model(images)


def prepare(workload: str, sizes: dict) -> Run:
    match workload:
        case "dispatch":
            a, b = torch.randn(2, 4)
            return lambda: a + b
        case "matmul" | "matmul_bf16":
            dtype = torch.float32 if workload == "matmul" else torch.bfloat16
            a, b = torch.randn(2, sizes["matrix"], sizes["matrix"], dtype=dtype) / sizes["matrix"] ** 0.25
            return lambda: a @ b
        case "chain":
            x = torch.randn(sizes["chain"])
            return lambda: torch_models.gelu_chain(x)
        case "mlp":
            return classifying(torch_models.mlp(), sizes["mlpBatch"], 784)
        case "cnn":
            return classifying(torch_models.cnn(), sizes["cnnBatch"], 1, 28, 28)
        case "gpt":
            gpt = Transformer(**sizes["gpt"])
            tokens, targets = torch.randint(gpt.vocabulary, (2, sizes["gptBatch"], gpt.length))
            return training(torch_models.Gpt(gpt), tokens, targets.flatten(), eager)
    return resnet50(1 if workload == "resnet50" else sizes["resnetBatch"], sizes["resnetImage"])


def main() -> None:
    assignment = json.loads(sys.argv[1])
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = assignment["tf32"]
    # Only while tensors are made, as a default device slows every op.
    with torch.device("cuda"):
        run = prepare(assignment["workload"], assignment["sizes"])

    def run_and_wait() -> None:
        run()
        torch.cuda.synchronize()

    serve(f"PyTorch {torch.__version__}", run_and_wait)


if __name__ == "__main__":
    main()
