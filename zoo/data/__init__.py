"""Text in, token ids out. Nothing here imports TensorFlow but word pieces and `tf.data` pipelines."""
