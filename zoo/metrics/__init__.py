"""Text in, numbers out. Nothing here imports TensorFlow."""
