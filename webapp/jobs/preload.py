"""Imported only by the process that children fork from, so that a small job starts at once."""

import webapp.reductions.tasks  # noqa: F401
from sailir_core import api

for name in dir(api):
    getattr(api, name)  # which imports its module
api.load_kernels()
