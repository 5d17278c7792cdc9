"""Sparse codes of word vectors, and names for their atoms."""
