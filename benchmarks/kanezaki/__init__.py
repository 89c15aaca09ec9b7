"""Benchmarks of the kanezaki2011 recipe and its parts."""
