"""Knowledge bases of triples, and reasoning over their vectors."""
