"""Reads every tensor of a checkpoint, or of the latest one in a folder, with TensorFlow."""

import tensorflow as tf
from exchange import Json, encode, serve


def answer(request: Json) -> Json:
    reader = tf.train.load_checkpoint(request["path"])
    return {"tensors": {key: encode(reader.get_tensor(key)) for key in reader.get_variable_to_shape_map()}}


serve(answer)
