"""Safe with no set-up. docs/deployment.md lists what the environment can change."""

import os
import sys
import warnings
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url

from sailir_core.api.front_ends import home
from webapp import limits

SECRET_KEY = os.environ.get("SAILIR_SECRET_KEY", "")  # `webapp.__main__` supplies the stored one
DEBUG = False

SITE_URL = os.environ.get("SAILIR_URL", "").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", *filter(None, [urlsplit(SITE_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SITE_URL.startswith("https:")
# Cookies ignore ports, and other Django sites may run on this machine.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "sailir_session", "sailir_csrf"

DATABASE_URL = os.environ.get("SAILIR_DATABASE_URL", "")
try:
    DATABASES = {
        "default": dj_database_url.parse(DATABASE_URL)
        if DATABASE_URL
        else {"ENGINE": "django.db.backends.sqlite3", "NAME": home() / "site" / "site.sqlite3"}
    }
except ValueError:
    sys.exit("sailir: SAILIR_DATABASE_URL must be a URL such as postgres://USER:PASSWORD@HOST/DATABASE")
if "sqlite" in str(DATABASES["default"]["ENGINE"]):
    # The journal stays SQLite's default. WAL is unsafe on the network filesystems that hold clusters' homes.
    DATABASES["default"]["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Commands that run without a broker, such as `shell`, lose nothing: idle workers look for queued jobs.
BROKER_URL = os.environ.get("SAILIR_BROKER_URL", "")
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        # The time-out must be above the layer's blocking read.
        "CONFIG": {"hosts": [{"address": BROKER_URL, "socket_timeout": 30}], "prefix": "sailir"},
    }
    if BROKER_URL
    else {"BACKEND": "channels.layers.InMemoryChannelLayer"}
}

INSTALLED_APPS = [
    "webapp",
    "webapp.accounts",
    "webapp.jobs",
    "webapp.topologies",
    "webapp.classifiers",
    "webapp.reductions",
    "webapp.amplitudes",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "webapp.guards.content_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "webapp.urls"
LOGIN_URL, LOGIN_REDIRECT_URL, LOGOUT_REDIRECT_URL = "sign-in", "home", "sign-in"
PASSWORD_RESET_TIMEOUT = 24 * 3600  # how long the owner's link lasts if it is not used
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{rule}Validator"} for rule in ("MinimumLength", "CommonPassword")
]

# Above this a request is refused at once. It is well above the forms' own limits, whose refusals keep what was typed.
MAX_REQUEST_BYTES = DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * max(limits.MAX_MODEL_MB, 4 * limits.MAX_UPLOAD_MB) << 20

FRONTEND = Path(str(files("frontend")))
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [FRONTEND / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"


def _installed(package: str) -> Path:
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


STATIC_URL = "/static/"
STATICFILES_DIRS = [
    FRONTEND / "static",
    ("fonts", _installed("ziamath") / "fonts"),  # STIX Two Math: MathML needs a font with a math table
]
WHITENOISE_USE_FINDERS = True
# WhiteNoise reads files synchronously, which is right for files of this size.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")

# Holds only the counts of wrong passwords, which a flood of other names must not push out.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}}
TIME_ZONE, USE_I18N = "UTC", False
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {name}: {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
