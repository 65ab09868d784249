"""Lowering low integrals together, with sums of identities that add no dots."""
