"""Fitting models of categorisation to people's choices."""
