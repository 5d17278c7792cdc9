"""Semantic systematicity: map sentences to situations, then meet new sentences and situations."""
