"""Names whose modules are imported on first use, since importing takes longer than a small reduction."""

import ast
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any


def deferred(namespace: dict[str, Any]) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """A module's `__getattr__`, `__dir__` and `__all__`, which give what it imports under `if TYPE_CHECKING`."""
    [block] = (node for node in ast.parse(Path(namespace["__file__"]).read_text()).body if isinstance(node, ast.If))
    imports = (line for line in block.body if isinstance(line, ast.ImportFrom))
    origins = {alias.asname or alias.name: (line.module or "", alias.name) for line in imports for alias in line.names}

    def imported(name: str) -> Any:
        if name not in origins:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        module, original = origins[name]
        return namespace.setdefault(name, getattr(import_module(module), original))

    return imported, lambda: sorted(origins), sorted(origins)
