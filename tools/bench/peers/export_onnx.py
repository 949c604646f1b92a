"""Exports a workload from PyTorch, for onnxruntime. Usage: export_onnx.py WORKLOAD FILE"""

import sys

import torch

import torch_models

# The first with a Gelu op.
OPSET = 20


def main() -> None:
    workload, file = sys.argv[1:]
    torch.manual_seed(0)
    model, inputs = torch_models.inference(workload)
    # The tracing exporter is quicker, and needs only the onnx package.
    torch.onnx.export(model.eval(), inputs, file, opset_version=OPSET, dynamo=False)


if __name__ == "__main__":
    main()
