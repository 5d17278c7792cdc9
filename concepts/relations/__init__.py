"""Latent semantic analysis, with one relation or many."""
