"""Propositional formulas and their parser."""
