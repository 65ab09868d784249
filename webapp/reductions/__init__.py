"""Submitting reductions, watching them and fetching their results."""
