"""Versions of the classifier, and their training and comparison in the admin."""
