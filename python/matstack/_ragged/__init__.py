"""Batches of mixed sizes. Calls on them work from the operations' descriptions alone."""
