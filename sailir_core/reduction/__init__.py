"""Lowering every integral: the plan book, the sweep and the basis."""
