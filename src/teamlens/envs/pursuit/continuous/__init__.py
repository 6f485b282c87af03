"""`pursuit-continuous`."""
