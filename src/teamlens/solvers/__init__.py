"""Exact answers, for games small enough to write out."""
