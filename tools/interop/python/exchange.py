"""The Python end of ../support/python.ts: requests and replies as lines of JSON, and tensors within them."""

import base64
import json
import sys
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

type Json = dict[str, Any]


def decode(stored: Json) -> np.ndarray:
    """Strings are held as objects, so that trailing NUL bytes survive."""
    if stored["dtype"] == "string":
        strings = np.empty(len(stored["data"]), dtype=object)
        strings[:] = [base64.b64decode(text) for text in stored["data"]]
        return strings.reshape(stored["shape"])
    dtype = getattr(ml_dtypes, stored["dtype"], stored["dtype"])
    return np.frombuffer(base64.b64decode(stored["data"]), dtype).reshape(stored["shape"])


def encode(value: Any) -> Json:
    array = np.asarray(value, dtype=object if isinstance(value, bytes) else None)
    if array.dtype == object:
        dtype, data = "string", [base64.b64encode(item).decode() for item in array.flat]
    else:
        dtype, data = array.dtype.name, base64.b64encode(array.tobytes()).decode()
    return {"dtype": dtype, "shape": list(array.shape), "data": data}


def serve(answer: Callable[[Json], Json]) -> None:
    """Each reply is written at once, so that a crash can be traced to its request."""
    with open(sys.argv[1], encoding="utf-8") as requests, open(sys.argv[2], "w", encoding="utf-8") as replies:
        for line in requests:
            try:
                reply = answer(json.loads(line))
            except Exception as error:
                reply = {"error": f"{type(error).__name__}: {error}"}
            print(json.dumps(reply), file=replies, flush=True)
