"""Timings against peers, side by side in one run. docs/benchmarks.md gives the method."""
