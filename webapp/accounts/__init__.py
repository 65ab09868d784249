"""Signing in, and the tokens of the JSON API."""
