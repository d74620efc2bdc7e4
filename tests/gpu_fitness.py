"""What XLA can compile for a GPU, read from TensorFlow's own register of kernels. It needs no GPU."""

import functools

import tensorflow as tf
from tensorflow.python.framework import kernels

DATA_SHAPED = {"Where", "Unique", "UniqueV2", "DynamicPartition"}  # they have kernels, but no static shape
STATEFUL_NOISE = {"RandomUniform", "RandomUniformInt", "RandomStandardNormal", "Multinomial"}  # no seed holds


@functools.cache
def _kernels(op, device):
    tf.function(tf.negative, jit_compile=True)(1.0)  # XLA registers its kernels when it is first used
    found = kernels.get_registered_kernels_for_op(op).kernel
    return [kernel for kernel in found if kernel.device_type == device]


def _has_kernel(op, device, attributes):
    def types(name):
        return attributes[name].list.type or [attributes[name].type] * bool(attributes[name].type)

    return any(
        all(set(types(rule.name)) <= set(rule.allowed_values.list.type) for rule in kernel.constraint)
        for kernel in _kernels(op, device)
    )


def unfit_for_gpu(function, *arguments):
    """The names of the operators and variables that stand in the way."""
    concrete = function.get_concrete_function(*arguments)
    graph = concrete.graph.as_graph_def()
    inner = [node for part in graph.library.function for node in part.node_def]
    device = "XLA_GPU_JIT" if tf.test.is_built_with_cuda() else "XLA_CPU_JIT"
    faults = {
        node.op
        for node in [*graph.node, *inner]
        if node.op in DATA_SHAPED | STATEFUL_NOISE
        or (node.op != "Placeholder" and not _has_kernel(node.op, device, node.attr))
    }
    # An int32 variable stays on the host, as XLA's list of known issues says.
    return faults | {"a variable of int32" for variable in concrete.variables if variable.dtype == tf.int32}
