"""Defining families and looking at them."""
