"""The study of sparse codes."""
