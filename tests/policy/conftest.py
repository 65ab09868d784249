from functools import cache

import pytest

from sailir_core import api


@pytest.fixture(scope="session")
def topology():
    """An example by name. The same object each time, so that what is derived from it is cached."""
    return cache(lambda name: api.load_family(api.examples()[name]))


@pytest.fixture(scope="session")
def family(topology):
    return lambda name: topology(name).families[name]
