"""Turning an ONNX file's large matrices into 8-bit integers, with ONNX Runtime's dynamic quantisation."""

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic

from zoo.export.header import PART_KEY
from zoo.export.onnx_graphs import drop_unused, graphs_of, nodes_of

_SMALL = 4096  # a matrix with fewer entries is not worth its rounding


def quantize(path: Path, parts: Sequence[Path]) -> None:
    """Rewrites a model's file and its `parts`, which name that file by its checksum."""
    for file in (path, *parts):
        model = onnx.load(file)
        metadata = {entry.key: entry.value for entry in model.metadata_props}
        _transpose_once(model.graph)
        if nodes := _with_large_weights(model.graph):  # to ONNX Runtime, none would mean all
            model = _rounded(model, nodes, file)
        if file != path:
            metadata[PART_KEY] = hashlib.sha256(path.read_bytes()).hexdigest()
        helper.set_model_props(model, metadata)
        drop_unused(model.graph)
        onnx.save(model, file)


def _rounded(model: onnx.ModelProto, nodes: list[str], file: Path) -> onnx.ModelProto:
    logging.disable(logging.WARNING)  # it advises a preparation that our graphs do not need
    try:
        quantize_dynamic(
            model,
            file,
            op_types_to_quantize=["MatMul", "Gather"],
            nodes_to_quantize=nodes,
            per_channel=True,
            reduce_range=True,  # 7 bits, or sums overflow on processors without VNNI
            extra_options={"EnableSubgraph": True},
        )
    finally:
        logging.disable(logging.NOTSET)
    return onnx.load(file)


def _transpose_once(graph: onnx.GraphProto) -> None:
    """A product is quantised only if its matrix is stored as it is used."""
    weights = {weight.name: weight for weight in graph.initializer}
    for each in list(graphs_of(graph)):
        for node in [node for node in each.node if node.op_type == "Transpose" and node.input[0] in weights]:
            turned = numpy_helper.to_array(weights[node.input[0]]).transpose(
                helper.get_node_attr_value(node, "perm")
            )
            name = f"{node.input[0]}/transposed"
            if name not in weights:
                weights[name] = numpy_helper.from_array(turned, name)
                graph.initializer.append(weights[name])
            for reader in nodes_of(each):
                reader.input[:] = [name if given == node.output[0] else given for given in reader.input]
            each.node.remove(node)


def _with_large_weights(graph: onnx.GraphProto) -> list[str]:
    large = {
        weight.name
        for weight in graph.initializer
        if weight.data_type == onnx.TensorProto.FLOAT
        and len(weight.dims) == 2
        and weight.dims[0] * weight.dims[1] >= _SMALL
    }
    return [node.name for node in nodes_of(graph) if large & {*node.input}]
