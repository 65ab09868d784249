"""The masters of a single sector: counted by critical points, and named by a Laporta solve."""
