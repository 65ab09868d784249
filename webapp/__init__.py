"""The SAILIR site: a Django project on top of `sailir_core.api`."""
