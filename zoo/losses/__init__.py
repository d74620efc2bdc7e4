"""Pure tensor functions: no model, no optimizer, no randomness. A `mask` is boolean `[batch, time]`."""
