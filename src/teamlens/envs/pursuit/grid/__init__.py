"""`pursuit`."""
