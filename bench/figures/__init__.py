"""The manual's tables and plots, made from the raw results in bench/results."""
