"""Exact measurements of play in a game that is written out."""
