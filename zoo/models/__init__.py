"""Finished models: generating from them, scoring them, storing and finding them."""
