"""Traders who buy, sell or hold, on simulated or real prices."""
