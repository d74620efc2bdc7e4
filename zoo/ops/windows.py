"""The gradient of a convolution whose maximum over time was taken.

Only one window counts for each text and filter, so the cost does not depend on the texts' length.
"""

import numpy as np
import tensorflow as tf

from zoo.ops import pace

_MOST_TEXTS = 8  # at once, since the sum over them is written out: XLA vectorizes that, and not a reduction


def winners_gradients(
    starts: tf.Tensor, upstream: tf.Tensor, table: tf.Tensor, *kernels: tf.Tensor
) -> list[tf.Tensor]:
    """Of the `table` of tokens, and of `kernels` that are each `[width * depth, count]`.

    `starts` and `upstream` are `[batch, filters]`. The table is `[batch * time, ..., depth]`, with room
    after each text for the widest window. A tap is the vector that one filter has for one of its tokens.
    """
    batch, depth = starts.shape[0], table.shape[-1]
    widths = np.concatenate([np.full(kernel.shape[1], kernel.shape[0] // depth) for kernel in kernels])
    filters, offsets = np.argwhere(np.arange(widths.max()) < widths[:, None]).astype(np.int32).T
    taps = tf.concat([tf.reshape(tf.transpose(kernel), [-1, depth]) for kernel in kernels], axis=0)
    tokens = tf.reshape(table, [-1, depth])

    texts = int(np.clip(pace.WINNERS // taps.shape.num_elements(), 1, _MOST_TEXTS))
    firsts, shares = (
        tf.reshape(tf.pad(each, [[0, -batch % texts], [0, 0]]), [-1, texts, len(widths)])
        for each in (starts + tf.range(batch)[:, None] * (tokens.shape[0] // batch), upstream)
    )

    def add(index: tf.Tensor, of_tokens: tf.Tensor, of_taps: tf.Tensor) -> tuple[tf.Tensor, ...]:
        read = tf.gather(firsts[index], filters, axis=1) + offsets  # [texts, taps]: each tap's token
        share = tf.gather(shares[index], filters, axis=1)[..., None]
        of_taps += tf.add_n([share[text] * tf.gather(tokens, read[text]) for text in range(texts)])
        return index + 1, tf.tensor_scatter_nd_add(of_tokens, read[..., None], share * taps), of_taps

    zeros = (tf.constant(0), tf.zeros_like(tokens), tf.zeros_like(taps))
    _, of_tokens, of_taps = tf.while_loop(lambda index, *_: index < firsts.shape[0], add, zeros)
    parts = tf.split(tf.reshape(of_taps, [-1]), [kernel.shape.num_elements() for kernel in kernels])
    of_kernels = [
        tf.transpose(tf.reshape(part, kernel.shape[::-1]))
        for part, kernel in zip(parts, kernels, strict=True)
    ]
    return [tf.reshape(of_tokens, table.shape), *of_kernels]
