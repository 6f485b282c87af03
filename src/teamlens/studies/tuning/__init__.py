"""Searches a learner's settings, with Optuna."""
