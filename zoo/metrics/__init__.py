"""Text in, numbers out. Nothing here trains anything or imports TensorFlow."""
