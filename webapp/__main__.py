"""`python -m webapp COMMAND` is `manage.py COMMAND` for an installed package."""

import os
import secrets
import sys

from django.core.management import execute_from_command_line
from filelock import FileLock

from sailir_core.storage import home, write_atomically


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    try:
        key = stored_key()
    except OSError as error:
        sys.exit(f"sailir: cannot keep the site's data in {home()}: {error.strerror}")
    if not os.environ.get("SAILIR_SECRET_KEY"):
        os.environ["SAILIR_SECRET_KEY"] = key
    execute_from_command_line(["sailir", *sys.argv[1:]])


def stored_key() -> str:
    """The secret key, made on the first start in a folder that only this user can enter."""
    path = home() / "site" / "secret-key"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            write_atomically(path, secrets.token_urlsafe(50).encode())
    return path.read_text()


if __name__ == "__main__":
    main()
