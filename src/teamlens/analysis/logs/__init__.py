"""Reads logs from other trainers and from real systems."""
