"""Django's settings. People configure them with the environment variables listed in docs/running.md."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import dj_database_url
from csp.constants import NONCE, NONE, SELF

from inspector.web import environment
from inspector.web.mail_settings import mail_server

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the templates and static files inside the package. A checkout has them beside it.
_ASSETS = _PACKAGE / "_assets" if (_PACKAGE / "_assets").is_dir() else _PACKAGE.parent

DATA_DIR = environment.data_dir()
DATABASE_URL = environment.url("DATABASE_URL", "postgres", "postgresql")
HOME_DIR = Path(os.path.expanduser("~"))  # noqa: PTH111 - Unlike that of `Path`, it works for a user without a home.
REDIS_URL = environment.url("REDIS_URL", "redis", "rediss")
PUBLIC_URL = environment.origin("INSPECTOR_PUBLIC_URL")
UPSTREAM_URL = environment.url("INSPECTOR_UPSTREAM_URL", "https", "http", default="https://api.anthropic.com")
# Without these, a live run goes to the cloud's own address for the account's region or resource.
BEDROCK_URL = environment.url("INSPECTOR_BEDROCK_URL", "https", "http")
BEDROCK_MANTLE_URL = environment.url("INSPECTOR_BEDROCK_MANTLE_URL", "https", "http")
VERTEX_URL = environment.url("INSPECTOR_VERTEX_URL", "https", "http")
FOUNDRY_URL = environment.url("INSPECTOR_FOUNDRY_URL", "https", "http")
GOOGLE_TOKEN_URL = environment.url(
    "INSPECTOR_GOOGLE_TOKEN_URL", "https", "http", default="https://oauth2.googleapis.com/token"
)
JOB_LEASE_SECONDS = environment.positive_integer("INSPECTOR_LEASE_SECONDS", 20)

DEBUG = False
# Left empty, it is read from the data folder at start-up.
SECRET_KEY = os.environ.get("INSPECTOR_SECRET_KEY", "")
SECRET_KEY_FALLBACKS = environment.words("INSPECTOR_OLD_SECRET_KEYS")

INSTALLED_APPS = [
    "inspector.web",
    "inspector.jobs",
    "inspector.projects",
    "inspector.conversations",
    "inspector.conversations.search",
    "inspector.usage",
    "inspector.gateway",
    "inspector.recorder",
    "inspector.sources",
    "inspector.experiments",
    "inspector.reviews",
    "inspector.alerts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "template_partials",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "inspector.web.middleware.refuse_foreign_requests",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "inspector.web.once.act_once",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "inspector.web.urls"
WSGI_APPLICATION = "inspector.web.wsgi.application"
USE_I18N = False
TIME_ZONE = "UTC"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["template_partials.templatetags.partials"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "inspector.projects.access.template_context",
                "inspector.web.errors.full_disk_notice",
            ],
        },
    },
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

# Storage

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, Any]
if DATABASE_URL:
    # Connections are not kept between requests: the server has more threads than PostgreSQL has slots.
    DATABASES = {"default": dj_database_url.parse(DATABASE_URL)}
    if not DATABASES["default"]["NAME"]:
        raise environment.SettingError("DATABASE_URL must end with the name of a database.")
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 5)
else:
    DATABASES = {
        "default": {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": DATA_DIR / "inspector.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; "
                    "PRAGMA secure_delete=ON; PRAGMA cache_size=-16000"
                ),
                "transaction_mode": "IMMEDIATE",
                "timeout": 60,
            },
        }
    }

# Uploads. The limits leave room for the form's own framing.

MAX_UPLOAD_BYTES = 1024**3
MAX_REQUEST_BYTES = MAX_UPLOAD_BYTES + 32 * 1024**2
DATA_UPLOAD_MAX_MEMORY_SIZE = 168 * 1024**2
DATA_UPLOAD_MAX_NUMBER_FILES = 50_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = DATA_UPLOAD_MAX_NUMBER_FILES + 100
FILE_UPLOAD_HANDLERS = ["inspector.web.uploads.SharedSpoolHandler"]
MEDIA_ROOT = DATA_DIR / "uploads"

# Alerts. Without a host no mail is sent.

ALERT_NETWORKS = environment.networks("INSPECTOR_ALERT_NETWORKS")
_MAIL = mail_server()
EMAIL_HOST, EMAIL_PORT, EMAIL_TIMEOUT = _MAIL.host, _MAIL.port, 10
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _MAIL.user, _MAIL.password
EMAIL_USE_TLS, EMAIL_USE_SSL = _MAIL.scheme == "smtp+starttls", _MAIL.scheme == "smtps"
DEFAULT_FROM_EMAIL = _MAIL.sender

# Security

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).netloc.removesuffix(f":{urlsplit(PUBLIC_URL).port}"))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz)$"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
    # HSTS for subdomains and preloading bind a whole domain, which is for its owner to decide.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "style-src": [SELF, NONCE],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# Accounts

# Cookies ignore ports, so the default name would clash with other Django sites on localhost.
SESSION_COOKIE_NAME = "inspector_session"
LOGIN_URL = "sign-in"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
# By name and address together: by address alone, one person's typos would lock out a team behind a proxy.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_CALLABLE = "inspector.projects.views.accounts.locked_out"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "masked": {"class": "inspector.web.logs.MaskingFormatter", "format": "%(asctime)s %(levelname)s %(message)s"}
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "masked"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},  # A refusal is the client's to see, and needs no traceback.
        "inspector": {"level": "INFO"},
        "psycopg": {"level": "ERROR"},  # It warns of a failed batch just before it raises the real error.
        "waitress.queue": {"level": "ERROR"},
    },
}
