"""ONNX and SavedModel files that hold the whole sampling loop, and the check that each must pass."""
