"""Text in, token ids out. Nothing here imports TensorFlow until a `tf.data` pipeline is asked for."""
