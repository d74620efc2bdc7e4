"""Families whose samples follow a label, a source text or keywords."""
