"""Loads a log folder as TensorBoard does, and gives the steps and values of each run's scalars."""

from exchange import Json, serve
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.util.tensor_util import make_ndarray


def answer(request: Json) -> Json:
    runs = EventMultiplexer(tensor_size_guidance={"scalars": 0}).AddRunsFromDirectory(request["path"]).Reload()
    return {
        run: {
            tag: [[each.step, make_ndarray(each.tensor_proto).item()] for each in runs.Tensors(run, tag)]
            for tag in tags
        }
        for run, tags in runs.PluginRunToTagToContent("scalars").items()
    }


serve(answer)
