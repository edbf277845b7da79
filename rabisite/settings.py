"""Django's settings. What people change lives in `rabisite.runtime.options`, not here."""

import os
from datetime import datetime, timedelta
from pathlib import Path

from rabisite.runtime import datadir, services

PACKAGE_DIR = Path(__file__).resolve().parent
# The wheel carries templates and static files inside the package; a checkout keeps them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = datadir.prepare()

SECRET_KEY = datadir.secret_key(DATA_DIR)
DEBUG = False
# rabisite.access.guard checks Host before Django sees a request, and does so for WebSockets too.
ALLOWED_HOSTS = ["*"]

INSTALLED_APPS = [
    "rabisite.agents",  # First, because the others ask which agents there are.
    "rabisite.pages",
    "rabisite.builtin",
    "rabisite.tools",
    "recap",
    "speech",
    "plans",
    "rabisite.sessions",
    "rabisite.access",
    "rabisite.runtime",
    "rabisite.access.admin_site.SiteConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "axes",
]

# No CsrfViewMiddleware: an iframe may get no cookies, so the guard judges writes by their headers.
# Admin still adds tokens of its own.
MIDDLEWARE = [
    "rabisite.runtime.middleware.static_files",
    "rabisite.runtime.middleware.compress",
    "rabisite.runtime.middleware.preferences",
    "rabisite.access.middleware.utf8_forms",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "rabisite.access.middleware.renew_sign_in",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "rabisite.runtime.middleware.OutageMiddleware",
    "axes.middleware.AxesMiddleware",
]
# The guard does the work of the middleware and the cookie setting that these ask for, and access.W001 checks for TLS.
SILENCED_SYSTEM_CHECKS = ["security.W001", "security.W002", "security.W003", "security.W012"]

ROOT_URLCONF = "rabisite.urls"
# There is no WSGI application on purpose: the guard is ASGI middleware.
ASGI_APPLICATION = "rabisite.asgi.application"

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
                "rabisite.access.callers.context",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "rabisite.runtime.templatetags.site",
            ],
        },
    }
]

DATABASES = {"default": services.database(DATA_DIR)}
CHANNEL_LAYERS = {"default": services.channel_layer(DATABASES["default"]["NAME"])}
CACHES = services.caches(DATABASES["default"]["NAME"])
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Cookies ignore ports, so other local sites would overwrite the default names.
SESSION_COOKIE_NAME = "rabisite_session"
SESSION_COOKIE_AGE = 90 * 24 * 3600
CSRF_COOKIE_NAME = "rabisite_csrf"
LANGUAGE_COOKIE_NAME = "rabisite_language"
MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"
LOGIN_URL = "sign-in"

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
    "rabisite.access.backends.Admins",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"} for name in ("MinimumLength", "CommonPassword")
]
# By name, because behind a proxy everyone has the same address. A link signs in regardless.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "rabisite.access.signin.name_tried"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_SENSITIVE_PARAMETERS = ["username", "token"]
AXES_LOCKOUT_CALLABLE = "rabisite.access.views.locked_out"

# The guard enforces the stated limits; this only has to be no lower.
DATA_UPLOAD_MAX_MEMORY_SIZE = 36 * 1024 * 1024
# Admin's form for a plan of 100 steps.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]
TIME_ZONE = "UTC"
# Usage is summed by the days of this machine. Django is about to replace the process's own zone.
LOCAL_ZONE = datetime.now().astimezone().tzinfo

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
WHITENOISE_USE_FINDERS = True
_IS_BEING_EDITED = os.environ.get("RABISITE_RELOAD") == "True"
MINIFIES_STATIC_FILES = not _IS_BEING_EDITED
WHITENOISE_MAX_AGE = 0 if _IS_BEING_EDITED else 60
WHITENOISE_ALLOW_ALL_ORIGINS = False

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "filters": {"outages": {"()": "rabisite.runtime.logs.OutageFilter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["outages"]}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        # Their warnings quote whole addresses, of which a sign-in link is one, and what was typed as a user name.
        "daphne.server": {"level": "ERROR"},
        "axes": {"level": "ERROR"},
    },
}
