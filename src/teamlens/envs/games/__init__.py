"""The games of the classical literature, and users' own matrix games."""
