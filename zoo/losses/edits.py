"""Edit distance on ids, as a score that a compiled step can compute."""

import tensorflow as tf

from zoo.ops.sequences import lengths_of, live_mask, scan


def prefix_distances(ids: tf.Tensor, references: tf.Tensor) -> tf.Tensor:
    """`[batch, time]`: Levenshtein's distance of the first 1, 2, ... tokens of each row from its reference.

    From the row's end on, it stays that of the whole row.
    """
    (batch, length), width = ids.shape, references.shape[1]
    places, ends = tf.range(width + 1, dtype=tf.float32), lengths_of(references)

    def step(row: tf.Tensor, token: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        swapped = row[:, :-1] + tf.cast(tf.not_equal(references, token[:, None]), tf.float32)
        row = tf.concat([row[:, :1] + 1, tf.minimum(row[:, 1:] + 1, swapped)], axis=1)
        for gap in (2**power for power in range(width.bit_length())):  # insertions, in doubling runs
            row = tf.minimum(row, tf.pad(row[:, :-gap] + gap, [[0, 0], [gap, 0]], constant_values=1e9))
        return row, tf.gather(row, ends, batch_dims=1)

    distances = scan(step, tf.tile(places[None], [batch, 1]), ids, live_mask(ids))
    distances = tf.concat([tf.cast(ends, tf.float32)[:, None], distances], axis=1)  # with the empty prefix
    return tf.gather(distances, tf.minimum(tf.range(1, length + 1), lengths_of(ids)[:, None]), batch_dims=1)


def shaped_rewards(ids: tf.Tensor, references: tf.Tensor) -> tf.Tensor:
    """What each token adds to the score `1 - distance / the reference's length`, which starts at 0."""
    sizes = tf.cast(lengths_of(references), tf.float32)[:, None]
    distances = prefix_distances(ids, references)
    return (tf.concat([sizes, distances[:, :-1]], axis=1) - distances) / tf.maximum(sizes, 1.0)
