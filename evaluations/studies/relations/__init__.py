"""The studies of lexical relations."""
