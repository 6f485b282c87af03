"""Adapters that bring PettingZoo and Gymnasium environments into the Env contract."""
