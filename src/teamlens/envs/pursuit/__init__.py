"""Assassins hunt a Samurai who runs for an exit: on a grid, or in the open plane."""
