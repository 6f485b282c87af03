"""Learners that keep their values in tables, over discrete views."""
