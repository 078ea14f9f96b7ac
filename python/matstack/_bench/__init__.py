"""The benchmark behind `python -m matstack bench`. docs/performance.md gives its method."""
