"""Writing ONNX: standard operators only, with `noise`, and any source that it needs, as required inputs."""

from pathlib import Path

import numpy as np
import onnx
import tf2onnx
from onnx import helper, numpy_helper

from zoo.data.vocabulary import FREE
from zoo.decoding.cell import StepCell
from zoo.export.graph import input_signature, sampler_of
from zoo.export.header import METADATA_KEY, Header

OPSET = 18  # the newest that tf2onnx accepts


def write_onnx(cell: StepCell, header: Header, path: Path) -> None:
    model, _ = tf2onnx.convert.from_function(sampler_of(cell, header), input_signature(header), opset=OPSET)
    graph = model.graph
    _read_weights_directly(graph)

    constants = {  # an input that has an initializer is optional
        "temperature": np.array(header.temperature, np.float32),
        "top_k": np.array(0, np.int32),
        "top_p": np.array(1, np.float32),
        "prompt": np.array([[FREE]], np.int32),
        "vocabulary": np.array(header.vocabulary.spellings, object),
    } | header.unconditioned(1)
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    graph.node.append(helper.make_node("Gather", ["vocabulary", "ids"], ["tokens"]))
    graph.output.append(
        helper.make_tensor_value_info("tokens", onnx.TensorProto.STRING, [None, cell.shape.max_length])
    )
    helper.set_model_props(model, {METADATA_KEY: header.to_json()})
    path.write_bytes(model.SerializeToString())


def _read_weights_directly(graph: onnx.GraphProto) -> None:
    """tf2onnx threads each weight through the loop as if it changed. Naming it from inside the body
    instead lets a runtime see that it is constant, and lay it out for fast products once."""
    weights = {initializer.name for initializer in graph.initializer}
    for loop in (node for node in graph.node if node.op_type == "Loop"):
        body = helper.get_node_attr_value(loop, "body")
        aliases = {node.output[0]: node.input[0] for node in body.node if node.op_type == "Identity"}
        carried = zip(loop.input[2:], body.input[2:], body.output[1:], strict=False)
        outer = {
            inner.name: name
            for name, inner, result in carried
            if name in weights and aliases.get(result.name, result.name) == inner.name
        }
        for node in body.node:
            node.input[:] = [outer.get(name, name) for name in node.input]
