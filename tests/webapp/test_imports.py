import ast
from pathlib import Path

import webapp

# Besides the API: where data is kept, and the two commands that the site implements.
PUBLIC = ("sailir_core.api", "sailir_core.storage", "sailir_core.cli.site", "sailir_core.cli.commands")


def test_the_site_uses_only_the_public_api():
    nodes = [
        node for path in Path(webapp.__file__).parent.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [
        f"{node.module}.{alias.name}" for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names
    ]
    core = {name for name in names if name.startswith("sailir_core")}
    assert core and not {name for name in core if not name.startswith(PUBLIC)}
