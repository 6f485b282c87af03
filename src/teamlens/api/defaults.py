"""Defaults that the command line and Python share. Light to import."""

EPISODES = 200
