"""What a cell read and imported while it ran, and whether that is still the same."""
