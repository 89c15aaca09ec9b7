"""Benchmarks of the pantofaru2008 recipe and its parts."""
