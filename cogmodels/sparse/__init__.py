"""Sparse solvers: the lasso, and exact recovery of a sum over a large dictionary."""
