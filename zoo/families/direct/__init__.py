"""Families whose objective needs no gradient through a sampled token."""
