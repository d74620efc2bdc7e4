"""Scoring whatever a user points at: models and files, against named sets and files."""
