"""Walking and tidying an ONNX graph, whose loops and branches hold graphs of their own."""

from collections.abc import Iterator

import onnx


def graphs_of(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def nodes_of(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    return (node for each in graphs_of(graph) for node in each.node)


def drop_unused(graph: onnx.GraphProto) -> None:
    """Removes this graph's own nodes and weights that nothing reads."""
    used = {name for node in nodes_of(graph) for name in node.input}
    used |= {value.name for each in graphs_of(graph) for value in [*each.input, *each.output]}
    for at in reversed(range(len(graph.node))):
        if used.isdisjoint(graph.node[at].output):
            del graph.node[at]
    used = {name for node in nodes_of(graph) for name in node.input} | {value.name for value in graph.input}
    for at in reversed(range(len(graph.initializer))):
        if graph.initializer[at].name not in used:
            del graph.initializer[at]
