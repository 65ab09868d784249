"""Exact coefficients, rebuilt from a recorded sweep replayed at many points."""
