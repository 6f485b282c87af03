"""Solvers for the matrix game of one state, which kernels call."""
