"""Families that pass a gradient through a Gumbel-softmax sample of each token."""
