"""The plain, slow versions that the fast paths must equal. Each handles one sentence at a time.

They use TensorFlow's eager operators, so that their gradients can be compared too.
"""

import numpy as np
import tensorflow as tf

from zoo.data.vocabulary import END, UNKNOWN


def through_end(row):
    row = list(map(int, row))
    return row[: row.index(END) + 1] if END in row else row


def choose(logits, uniform, temperature=1.0, top_k=0, top_p=1.0):
    """Sort to truncate, then invert the CDF in vocabulary order."""
    if temperature == 0:
        return int(np.argmax(logits))
    p = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    p /= p.sum()
    order = np.argsort(-p)
    dropped = (np.arange(len(p)) >= (top_k or len(p))) | (np.cumsum(p[order]) - p[order] >= top_p)
    p[order[dropped]] = 0
    return int(np.searchsorted(np.cumsum(p) / p.sum(), uniform, side="right"))


def lstm(layer, inputs):
    """The hidden state after each of `inputs`."""
    hidden = memory = tf.zeros([1, layer.units])
    states = []
    for x in inputs:
        i, f, c, o = tf.split(
            x[None] @ layer.kernel.value + hidden @ layer.recurrent_kernel.value + layer.bias, 4, 1
        )
        memory = tf.sigmoid(f) * memory + tf.sigmoid(i) * tf.tanh(c)
        hidden = tf.sigmoid(o) * tf.tanh(memory)
        states.append(hidden[0])
    return states


def banned(logits, position, shape):
    never = [UNKNOWN] + [END] * (position < shape.min_length)
    return tf.where(np.isin(np.arange(shape.vocabulary_size), never), -1e9, logits)


def output_matrix(words):
    return (words.embedding if words.kernel is None else words.kernel).value


def lstm_logits(cell, prefix):
    hidden = lstm(cell.lstm, [cell.words.embedding.value[token] for token in [END, *prefix]])[-1]
    return banned(
        tf.linalg.matvec(output_matrix(cell.words), hidden) + cell.words.bias, len(prefix), cell.shape
    )


def cnn_features(layer, tokens, max_length, view=0):
    """A real convolution over the whole padded sentence."""
    depth, pooled = layer.embedding.shape[1] // layer.views, []
    embedded = tf.gather(layer.embedding.value, tf.constant(tokens, tf.int32))[
        :, view * depth : (view + 1) * depth
    ]
    for kernel, (width, count) in zip(layer.kernels, layer.groups, strict=True):
        padded = tf.pad(embedded, [[0, max(max_length, width) - len(tokens)], [0, 0]])
        filters = tf.transpose(tf.reshape(kernel.value, [depth, width, count]), [1, 0, 2])
        pooled.append(tf.reduce_max(tf.nn.conv1d(padded[None], filters, 1, "VALID"), axis=1))
    x = tf.nn.relu(tf.concat(pooled, 1) + layer.bias)
    gate, changed = tf.split(x @ layer.highway_kernel.value + layer.highway_bias, 2, 1)
    return (tf.sigmoid(gate) * tf.nn.relu(changed) + (1 - tf.sigmoid(gate)) * x)[0]


def relational_memories(cell, tokens):
    """With the memory and the token as two rows of one attention, as in the paper."""

    def dense(layer, x):
        return x @ layer.kernel.value + layer.bias

    def norm(layer, x):
        mean, variance = tf.nn.moments(x, [1], keepdims=True)
        return (x - mean) / tf.sqrt(variance + 1e-6) * layer.scale + layer.shift

    memory, memories = tf.eye(1, cell.hidden), []
    for token in tokens:
        x = dense(cell.token, cell.words.embedding.value[token][None])
        rows, heads = tf.concat([memory, x], 0), []
        for head in tf.split(norm(cell.attention_norm, dense(cell.attention, rows)), cell.heads, 1):
            q, k, v = tf.split(head, 3, 1)
            heads.append(tf.nn.softmax(q @ tf.transpose(k) / head.shape[1] ** 0.5) @ v)
        rows = norm(cell.norms[0], rows + tf.concat(heads, 1))
        rows = norm(cell.norms[1], rows + dense(cell.mlp[1], tf.nn.relu(dense(cell.mlp[0], rows))))
        i, f = tf.split(dense(cell.token_gates, x) + tf.tanh(memory) @ cell.memory_gates.value, 2, 1)
        memory = tf.sigmoid(i) * tf.tanh(rows[:1]) + tf.sigmoid(f + 1) * memory
        memories.append(memory[0])
    return tf.stack(memories)


def leak_features_and_goals(cell, tokens):
    """f_t and g_t for t = 0 .. len(tokens), with the CNN run afresh on every prefix."""
    features = [cnn_features(cell.leak, tokens[:t], cell.shape.max_length) for t in range(len(tokens) + 1)]
    hidden = tf.stack(lstm(cell.manager.lstm, features))
    return features, tf.math.l2_normalize(hidden @ cell.manager.kernel.value + cell.manager.bias, axis=1)


def leakgan_logits(cell, prefix):
    """`O_t w_t`, with O_t written out as [vocabulary, goal size]."""
    _, goals = leak_features_and_goals(cell, prefix)
    w = tf.math.l2_normalize(tf.reduce_sum(goals[-cell.horizon :], 0, keepdims=True) @ cell.psi.value)[0]
    hidden = lstm(cell.worker, [cell.words.embedding.value[token] for token in [END, *prefix]])[-1]
    matrix = output_matrix(cell.words)
    matrix = matrix @ tf.transpose(cell.factor[0].value) if cell.factor else matrix
    o = tf.linalg.matvec(tf.reshape(matrix, [-1, len(w), len(hidden)]), hidden)
    return banned(tf.linalg.matvec(o, w) + cell.words.bias, len(prefix), cell.shape)


def logits(cell, prefix):
    return {"lstm": lstm_logits, "leakgan": leakgan_logits}[cell.kind](cell, list(prefix))


def log_probs(cell, row):
    tokens = through_end(row)
    found = [tf.nn.log_softmax(logits(cell, tokens[:t]))[token] for t, token in enumerate(tokens)]
    return tf.pad(tf.stack(found), [[0, len(row) - len(tokens)]])


def sample(cell, uniform, forced=None, **controls):
    tokens = []
    while len(tokens) < len(uniform) and END not in tokens:
        given = -1 if forced is None else int(forced[len(tokens)])
        tokens.append(
            given if given >= 0 else choose(logits(cell, tokens).numpy(), uniform[len(tokens)], **controls)
        )
    return tokens + [END] * (len(uniform) - len(tokens))
