"""`python -m webapp COMMAND` is `manage.py COMMAND` for an installed package."""

import os
import secrets
import signal
import sys

from django.core.management import execute_from_command_line
from django.db import OperationalError
from filelock import FileLock

from sailir_core.api.front_ends import home, write_atomically


def main() -> None:
    command = sys.argv[1] if sys.argv[1:] else None
    if supervises := command in ("serve", "worker"):
        # Until their supervisor starts there is nothing to save, and they may be waiting for a database.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
    os.environ["DJANGO_SETTINGS_MODULE"] = "webapp.settings"
    try:
        if command != "worker" and not os.environ.get("SAILIR_DATABASE_URL"):
            (home() / "site").mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.environ.get("SAILIR_SECRET_KEY"):  # Django wants one, but a worker signs nothing.
            os.environ["SAILIR_SECRET_KEY"] = secrets.token_urlsafe(50) if command == "worker" else stored_key()
    except OSError as error:
        advice = "Set SAILIR_HOME to a folder that you can write to."
        sys.exit(f"sailir: cannot keep the site's data in {home()}: {error.strerror}. {advice}")
    try:
        execute_from_command_line(["sailir", *sys.argv[1:]])
    except (OSError, OperationalError) as error:  # such as a full disk
        sys.exit(f"sailir: {error}")
    if supervises:
        sys.stdout.flush()
        os._exit(0)  # Unloading the engine would add most of a second to Ctrl-C.


def stored_key() -> str:
    """The secret key, made on the first start in a folder that only this user can enter."""
    if not (path := home() / "site" / "secret-key").exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_atomically(path, secrets.token_urlsafe(50).encode())
    return path.read_text()


if __name__ == "__main__":
    main()
