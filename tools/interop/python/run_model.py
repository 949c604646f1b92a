"""Loads a model with one of TensorFlow's loaders, and does its runs in order."""

from collections.abc import Callable
from pathlib import Path

import tensorflow as tf
from exchange import Json, decode, encode, serve
from google.protobuf import text_format

tf1 = tf.compat.v1


def run_all(request: Json, call: Callable[[Json, Json], Json]) -> list[Json]:
    replies = []
    for run in request["runs"]:
        try:
            outputs = call(run, {name: decode(stored) for name, stored in run["inputs"].items()})
            replies.append({"outputs": {name: encode(value) for name, value in outputs.items()}})
        except tf.errors.OpError as error:
            replies.append({"error": error.message})
    return replies


def with_objects(request: Json) -> Json:
    """With `gradients`, a run gives those of the sum of its outputs, by the names of the trainable variables."""
    model = tf.saved_model.load(request["path"])
    variables = {v.name.removesuffix(":0"): {"trainable": v.trainable, **encode(v.numpy())} for v in model.variables}

    def call(run: Json, inputs: Json) -> Json:
        signature = model.signatures[run["signature"]]
        tensors = {name: tf.constant(value) for name, value in inputs.items()}
        if not request.get("gradients"):
            return {name: value.numpy() for name, value in signature(**tensors).items()}
        with tf.GradientTape() as tape:
            total = tf.add_n([tf.reduce_sum(value) for value in signature(**tensors).values()])
        sources = {v.name.removesuffix(":0"): v for v in model.trainable_variables}
        return {name: tf.convert_to_tensor(value).numpy() for name, value in tape.gradient(total, sources).items()}

    runs = run_all(request, call)
    if "resave" in request:
        tf.saved_model.save(model, request["resave"], signatures=model.signatures)
    return {"runs": runs, "variables": variables}


def with_session(request: Json) -> Json:
    """As TensorFlow Serving does: runs the restore op and the initializer, then feeds the signature's tensors."""
    with tf.Graph().as_default(), tf1.Session() as session:
        signatures = tf1.saved_model.load(session, ["serve"], request["path"]).signature_def

        def call(run: Json, inputs: Json) -> Json:
            signature = signatures[run["signature"]]
            feeds = {signature.inputs[name].name: value for name, value in inputs.items()}
            return session.run({name: info.name for name, info in signature.outputs.items()}, feeds)

        return {"runs": run_all(request, call)}


def as_graph(request: Json) -> Json:
    path = Path(request["path"])
    if path.suffix == ".pbtxt":
        graph = text_format.Parse(path.read_text(), tf1.GraphDef())
    else:
        graph = tf1.GraphDef.FromString(path.read_bytes())
    with tf.Graph().as_default(), tf1.Session() as session:
        tf.import_graph_def(graph, name="")

        def call(run: Json, inputs: Json) -> Json:
            feeds = {f"{name}:0": value for name, value in inputs.items()}
            return session.run({name: f"{name}:0" for name in run["fetches"]}, feeds)

        return {"runs": run_all(request, call)}


LOADERS = {"objects": with_objects, "session": with_session, "graph": as_graph}

serve(lambda request: LOADERS[request["loader"]](request))
