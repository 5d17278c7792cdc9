"""Semantic maps: words and texts as sparse patterns on a lattice of contexts."""
