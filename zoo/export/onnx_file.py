"""Writing ONNX: standard operators only, with `noise`, and any source that it needs, as required inputs."""

import hashlib
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tf2onnx
from onnx import helper, numpy_helper

from zoo.data.vocabulary import FREE
from zoo.decoding.cell import StepCell
from zoo.export.graph import encoder_of, sampler_of
from zoo.export.header import METADATA_KEY, PART_KEY, PARTS, Header, part_of
from zoo.export.onnx_graphs import drop_unused, nodes_of

OPSET = 18  # the newest that tf2onnx accepts

os.environ.setdefault("TF2ONNX_CATCH_ERRORS", "false")  # or it copies the graph before each of its passes


def write_onnx(cell: StepCell, header: Header, path: Path) -> None:
    """A model with a latent space gets the files of its PARTS beside `path`."""
    metadata = {METADATA_KEY: header.to_json()}
    defaults = {"temperature": np.array(header.temperature, np.float32), **header.unconditioned(1)}
    _write(_writer(sampler_of(cell, header), header, defaults), metadata, path)
    if header.code_width:
        metadata[PART_KEY] = hashlib.sha256(path.read_bytes()).hexdigest()
        greedy = {
            "temperature": np.array(0, np.float32),
            "noise": np.zeros((1, header.shape.max_length), np.float32),
        }
        parts = (
            _converted(encoder_of(cell, header)),
            _writer(sampler_of(cell, header, decoder=True), header, greedy),
        )
        for name, part in zip(PARTS, parts, strict=True):
            _write(part, metadata, part_of(path, name))


def _converted(function: Any) -> onnx.ModelProto:
    model, _ = tf2onnx.convert.from_function(function, function.input_signature, opset=OPSET)
    _read_constants_directly(model.graph)
    return model


def _writer(function: Any, header: Header, defaults: dict[str, np.ndarray]) -> onnx.ModelProto:
    model = _converted(function)
    graph = model.graph
    constants = defaults | {  # an input that has an initializer is optional
        "top_k": np.array(0, np.int32),
        "top_p": np.array(1, np.float32),
        "prompt": np.array([[FREE]], np.int32),
        "vocabulary": np.array(header.vocabulary.spellings, object),
    }
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    graph.node.append(helper.make_node("Gather", ["vocabulary", "ids"], ["tokens"]))
    graph.output.append(
        helper.make_tensor_value_info("tokens", onnx.TensorProto.STRING, [None, header.shape.max_length])
    )
    return model


def _write(model: onnx.ModelProto, metadata: dict[str, str], path: Path) -> None:
    helper.set_model_props(model, metadata)
    path.write_bytes(model.SerializeToString())


def _read_constants_directly(graph: onnx.GraphProto) -> None:
    """tf2onnx threads all that a loop reads through it, as if it changed. Naming it from inside the body
    instead saves a copy, and lets a runtime lay a weight out for fast products once."""
    read = {name for node in nodes_of(graph) for name in node.input} | {out.name for out in graph.output}
    for loop in (node for node in graph.node if node.op_type == "Loop"):
        body = helper.get_node_attr_value(loop, "body")
        aliases = {node.output[0]: node.input[0] for node in body.node if node.op_type == "Identity"}
        for at in reversed(range(len(loop.input) - 2)):
            outer, inner, result = loop.input[at + 2], body.input[at + 2].name, body.output[at + 1].name
            if aliases.get(result, result) == inner and loop.output[at] not in read and len(loop.output) > 1:
                del loop.input[at + 2], loop.output[at], body.input[at + 2], body.output[at + 1]
                for node in nodes_of(body):
                    node.input[:] = [outer if name == inner else name for name in node.input]
        drop_unused(body)
        _read_constants_directly(body)
