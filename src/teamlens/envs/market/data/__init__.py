"""Prices, macro series and news, read from files as people download them."""
