"""Runs every function on millions of hard matrices: `python -m bench.accuracy`."""
