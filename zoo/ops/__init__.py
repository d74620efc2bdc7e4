"""Tensor plumbing under every network: compilation, noise, and loops that skip padding."""
