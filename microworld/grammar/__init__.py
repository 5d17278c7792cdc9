"""Grammars: their notation, their reduction to a plain PCFG, and what can be asked of that."""
