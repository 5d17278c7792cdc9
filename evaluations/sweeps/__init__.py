"""Running many cells: what identifies each, where it is kept, and where it runs."""
