"""Django's settings. What people change lives in `rabisite.runtime.options`, not here."""

from pathlib import Path

from rabisite.runtime import datadir

PACKAGE_DIR = Path(__file__).resolve().parent
# The wheel carries templates and static files inside the package; a checkout keeps them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = datadir.prepare()

SECRET_KEY = datadir.secret_key(DATA_DIR)
DEBUG = False
# rabisite.access.guard checks Host before Django sees a request, and does so for WebSockets too.
ALLOWED_HOSTS = ["*"]

INSTALLED_APPS = [
    "rabisite.pages",
    "rabisite.builtin",
    "rabisite.agent",
    "recap",
    "speech",
    "plans",
    "rabisite.host",
    "rabisite.access",
    "rabisite.runtime",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
]

# No CsrfViewMiddleware: an iframe may get no cookies, so the guard judges writes by their headers.
# Admin still adds tokens of its own.
MIDDLEWARE = [
    "rabisite.runtime.middleware.compress",
    "rabisite.runtime.middleware.static_files",
    "rabisite.runtime.middleware.preferences",
    "rabisite.access.middleware.utf8_forms",
    "rabisite.runtime.stock.Sessions",
    "rabisite.runtime.stock.Common",
    "rabisite.runtime.stock.Authentication",
    "rabisite.runtime.stock.Messages",
    "django_htmx.middleware.HtmxMiddleware",
]

ROOT_URLCONF = "rabisite.urls"
# There is no WSGI application on purpose: the guard is ASGI middleware.
ASGI_APPLICATION = "rabisite.asgi.application"
CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 10_000}}}

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "rabisite.runtime.preferences.context",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "rabisite.runtime.templatetags.site",
            ],
        },
    }
]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "rabisite.sqlite3",
        "OPTIONS": {
            # A deferred transaction that reads and then writes fails at once in WAL mode, whatever
            # the timeout.
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL",
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Cookies ignore ports, so other local sites would overwrite the default names.
SESSION_COOKIE_NAME = "rabisite_session"
SESSION_COOKIE_AGE = 90 * 24 * 3600
CSRF_COOKIE_NAME = "rabisite_csrf"
LANGUAGE_COOKIE_NAME = "rabisite_language"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
LOGIN_URL = "sign-in"

# The guard enforces the stated limits; this only has to be no lower.
DATA_UPLOAD_MAX_MEMORY_SIZE = 36 * 1024 * 1024
# Admin's form for a plan of 100 steps.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_ALLOW_ALL_ORIGINS = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    # The built-in Manager answers 502, as Rabi does, for speech that is not installed. That is no fault of the site.
    "filters": {
        "own_fault": {
            "()": "django.utils.log.CallbackFilter",
            "callback": lambda record: getattr(record, "status_code", 0) != 502,
        }
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "django.request": {"filters": ["own_fault"]},
        # Its warnings quote whole addresses, and a sign-in link is one.
        "daphne.server": {"level": "ERROR"},
    },
}
