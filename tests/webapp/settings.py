"""The site's own settings, with no database or broker of whoever runs the tests."""

import os

for name in ("DATABASE_URL", "BROKER_URL", "URL"):
    os.environ.pop(f"SAILIR_{name}", None)

from webapp.settings import *  # noqa: E402, F403

SECRET_KEY = "for tests only"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or every test client would list the static files anew
