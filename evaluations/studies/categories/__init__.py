"""The studies that fit prototype and exemplar models to people."""
