"""Imported only by the process that children fork from, so that a small job starts at once."""

import webapp.reductions.tasks  # noqa: F401
from sailir_core.api import load_kernels

load_kernels()
