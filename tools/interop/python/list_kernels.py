"""Says for which dtypes TensorFlow has a CPU kernel of an op."""

import tensorflow as tf
from exchange import Json, serve
from tensorflow.python.framework import kernels, op_def_registry


def names(allowed) -> list[str]:
    return [tf.as_dtype(number).name for number in allowed.list.type]


def answer(request: Json) -> Json:
    """Each kernel maps type attributes to the dtypes that it takes. It takes any for an attribute that it omits."""
    declared = {attr.name: names(attr.allowed_values) for attr in op_def_registry.get(request["op"]).attr}
    declared = {name: dtypes for name, dtypes in declared.items() if dtypes}
    found = []
    for kernel in kernels.get_registered_kernels_for_op(request["op"]).kernel:
        if kernel.device_type not in ("CPU", "DEFAULT") or kernel.label:
            continue
        takes = dict(declared)
        for constraint in kernel.constraint:
            dtypes = names(constraint.allowed_values)
            takes[constraint.name] = [dtype for dtype in dtypes if dtype in takes.get(constraint.name, dtypes)]
        found.append(takes)
    return {"kernels": found}


serve(answer)
