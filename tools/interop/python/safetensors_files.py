"""Reads or writes a file with the reference implementation of safetensors."""

import base64
from pathlib import Path

import safetensors
import safetensors.numpy
from exchange import Json, decode, serve


def answer(request: Json) -> Json:
    path = request["path"]
    if "tensors" in request:
        arrays = {name: decode(stored) for name, stored in request["tensors"].items()}
        safetensors.numpy.save_file(arrays, path, request.get("metadata"))
        return {}
    tensors = {
        name: {"dtype": stored["dtype"], "shape": stored["shape"], "data": base64.b64encode(stored["data"]).decode()}
        for name, stored in safetensors.deserialize(Path(path).read_bytes())
    }
    with safetensors.safe_open(path, "numpy") as file:
        return {"tensors": tensors, "metadata": file.metadata()}


serve(answer)
