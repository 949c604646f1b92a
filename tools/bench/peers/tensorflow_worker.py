"""The workloads in TensorFlow's best form. Usage: tensorflow_worker.py WORKLOAD eager|graph|XLA [MODEL]"""

import json
import math
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tensorflow as tf

from sizes import BATCH_SIZE, CLASSES, GPT, GPT_BATCH_SIZE
from worker import Run, serve

Layer = Callable[[tf.Tensor], tf.Tensor]
Compiler = Callable[[Callable], Callable]


class Layers:
    """Plain variables and ops, which spare a step the overhead of Keras."""

    def __init__(self) -> None:
        self.variables: list[tf.Variable] = []

    def variable(self, initial: tf.Tensor) -> tf.Variable:
        self.variables.append(tf.Variable(initial))
        return self.variables[-1]

    def weights(self, *shape: int) -> tf.Variable:
        return self.variable(tf.random.normal(shape, stddev=math.prod(shape[:-1]) ** -0.5))

    def dense(self, inputs: int, outputs: int) -> Layer:
        kernel, bias = self.weights(inputs, outputs), self.variable(tf.zeros(outputs))
        return lambda x: tf.nn.bias_add(x @ kernel, bias)

    def pooled_convolution(self, inputs: int, outputs: int) -> Layer:
        kernel, bias = self.weights(3, 3, inputs, outputs), self.variable(tf.zeros(outputs))

        def apply(x: tf.Tensor) -> tf.Tensor:
            features = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(x, kernel, 1, "SAME"), bias))
            return tf.nn.max_pool2d(features, 2, 2, "VALID")

        return apply

    def norm(self, width: int) -> Layer:
        scale, offset = self.variable(tf.ones(width)), self.variable(tf.zeros(width))

        def apply(x: tf.Tensor) -> tf.Tensor:
            mean, variance = tf.nn.moments(x, [-1], keepdims=True)
            return (x - mean) * tf.math.rsqrt(variance + 1e-5) * scale + offset

        return apply


def sequence(*layers: Layer) -> Layer:
    def apply(x: tf.Tensor) -> tf.Tensor:
        for layer in layers:
            x = layer(x)
        return x

    return apply


def causal_attention(projected: tf.Tensor) -> tf.Tensor:
    size = GPT.width // GPT.heads
    parts = tf.reshape(projected, [-1, GPT.length, 3, GPT.heads, size])
    q, k, v = tf.unstack(tf.transpose(parts, [2, 0, 3, 1, 4]))
    hidden = np.triu(np.full((GPT.length, GPT.length), -1e9, "float32"), 1)
    weights = tf.nn.softmax(tf.matmul(q * size**-0.5, k, transpose_b=True) + hidden)
    return tf.reshape(tf.transpose(weights @ v, [0, 2, 1, 3]), [-1, GPT.width])


def gpt(make: Layers) -> Layer:
    width = GPT.width
    table, positions = make.weights(GPT.vocabulary, width), make.weights(GPT.length, width)

    def embed(tokens: tf.Tensor) -> tf.Tensor:
        return tf.reshape(tf.gather(table, tokens) + positions, [-1, width])

    def residual(inner: int, middle: Layer, outer: int) -> Layer:
        branch = sequence(make.norm(width), make.dense(width, inner), middle, make.dense(outer, width))
        return lambda x: x + branch(x)

    layers = [embed]
    for _ in range(GPT.depth):
        layers.append(residual(3 * width, causal_attention, width))
        layers.append(residual(4 * width, tf.nn.gelu, 4 * width))
    return sequence(*layers, make.norm(width), make.dense(width, GPT.vocabulary))


def network(workload: str, make: Layers) -> tuple[Layer, tf.Tensor, tf.Tensor]:
    """A model, its inputs and their labels."""
    if workload == "gpt":
        shape = [2, GPT_BATCH_SIZE, GPT.length]
        tokens, targets = tf.random.uniform(shape, 0, GPT.vocabulary, tf.int32)
        return gpt(make), tokens, tf.reshape(targets, [-1])
    labels = tf.random.uniform([BATCH_SIZE], 0, CLASSES, tf.int32)
    if workload == "mlp":
        model = sequence(make.dense(784, 256), tf.nn.relu, make.dense(256, CLASSES))
        return model, tf.random.normal([BATCH_SIZE, 784]), labels
    model = sequence(
        make.pooled_convolution(1, 32),
        make.pooled_convolution(32, 64),
        lambda x: tf.reshape(x, [BATCH_SIZE, -1]),
        make.dense(7 * 7 * 64, 128),
        tf.nn.relu,
        make.dense(128, CLASSES),
    )
    return model, tf.random.normal([BATCH_SIZE, 28, 28, 1]), labels


def training(workload: str, compiler: Compiler) -> Run:
    make = Layers()
    model, inputs, labels = network(workload, make)
    moments = [[tf.Variable(tf.zeros_like(w)) for _ in range(2)] for w in make.variables]
    steps = tf.Variable(0.0)

    @compiler
    def step(inputs: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(inputs)))
        count = steps.assign_add(1.0)
        settings = {"lr": 1e-3, "beta1": 0.9, "beta2": 0.999, "epsilon": 1e-8}
        settings |= {"beta1_power": 0.9**count, "beta2_power": 0.999**count}
        gradients = tape.gradient(loss, make.variables)
        for w, (m, v), gradient in zip(make.variables, moments, gradients, strict=True):
            grad = tf.convert_to_tensor(gradient)
            tf.raw_ops.ResourceApplyAdam(var=w.handle, m=m.handle, v=v.handle, grad=grad, **settings)
        return loss

    return lambda: step(inputs, labels).numpy()


def saved_model(folder: Path, form: str) -> Run:
    case = json.loads((folder / "case.json").read_text())
    files = case["runs"][0]["inputs"]
    inputs = {name: tf.constant(np.load(folder / file)) for name, file in files.items()}
    model = tf.saved_model.load(str(folder / case["path"]))

    # Holding the model keeps its variables alive.
    def run(inputs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        return model.signatures["serving_default"](**inputs)

    function = tf.function(run, jit_compile=True) if form == "XLA" else run
    return lambda: function(inputs)


def prepare(workload: str, form: str, model: str | None = None) -> Run:
    if model is not None:
        return saved_model(Path(model), form)
    compiler = tf.function(jit_compile=form == "XLA")
    match workload:
        case "dispatch":
            a, b = tf.random.normal([2, 4])
            return lambda: tf.add(a, b)
        case "matmul":
            a, b = tf.random.normal([2, 1024, 1024])
            return lambda: tf.matmul(a, b)
        case "chain":
            gelu = compiler(lambda x: 0.5 * x * (1 + tf.tanh(0.79788456 * (x + 0.044715 * x * x * x))))
            x = tf.random.normal([2**22])
            return lambda: gelu(x)
    return training(workload, compiler)


if __name__ == "__main__":
    serve(f"TensorFlow {tf.__version__}", prepare(*sys.argv[1:]))
