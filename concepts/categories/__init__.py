"""Models of how people choose among categories."""
