"""Defaults that the command line and Python share. Light to import."""

EPISODES = 200
EXPLAINED_EPISODES = 1000
BUDGET = 60.0
TRIALS = 40
