"""Compiles a StableHLO module with XLA, and runs it once for each list of arguments."""

import jax
from exchange import Json, decode, encode, serve
from jax.extend.backend import get_backend
from jaxlib import xla_client

jax.config.update("jax_enable_x64", True)


def answer(request: Json) -> Json:
    """The last `carried` results of a run are the last arguments of the next."""
    backend = get_backend("cpu")
    executable = backend.compile_and_load(request["module"], backend.local_devices()[:1], xla_client.CompileOptions())
    runs, state = [], []
    for stored in request["runs"]:
        outputs = executable.execute([jax.device_put(decode(each)) for each in stored] + state)
        state = outputs[len(outputs) - request.get("carried", 0) :]
        runs.append({"outputs": [encode(output) for output in outputs]})
    return {"runs": runs}


serve(answer)
