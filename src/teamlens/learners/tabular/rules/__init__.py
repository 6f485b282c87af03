"""The classical learners: each is some tables, an update rule and its place in the taxonomy."""
