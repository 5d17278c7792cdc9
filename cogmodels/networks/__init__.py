"""Recurrent networks: pure JAX layers, one training loop, and the objects that speak words."""
