"""From corpora to counts of words."""
