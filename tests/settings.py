"""The real settings, cut off from the developer's own data, servers and keys."""

import atexit
import os
import shutil
import tempfile

_OTHERS = ("ANTHROPIC_", "AWS_", "GOOGLE_", "CLOUD_ML_", "INSPECTOR_", "CELERY_")
for _name in list(os.environ):
    if _name.startswith(_OTHERS) or _name in ("DATABASE_URL", "REDIS_URL"):
        del os.environ[_name]

os.environ.pop("CLAUDE_CONFIG_DIR", None)
os.environ["INSPECTOR_DATA_DIR"] = tempfile.mkdtemp(prefix="inspector-tests-")
atexit.register(shutil.rmtree, os.environ["INSPECTOR_DATA_DIR"], ignore_errors=True)
for _name in ("UPSTREAM", "BEDROCK", "BEDROCK_MANTLE", "VERTEX", "FOUNDRY", "GOOGLE_TOKEN"):
    os.environ[f"INSPECTOR_{_name}_URL"] = "http://127.0.0.1:1"  # A closed port.
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1,localhost"

ON_POSTGRESQL = os.environ.get("TEST_DATABASE") == "postgresql"
if ON_POSTGRESQL:
    os.environ["DATABASE_URL"] = "postgresql://127.0.0.1:1/postgres"  # A fixture fills in the real server.

from inspector.web.settings import *  # noqa: E402, F403
from inspector.web.settings import DATA_DIR, DATABASES  # noqa: E402

os.environ.pop("DATABASE_URL", None)
# On disk, since threads cannot share an in-memory SQLite database as they do a real one.
DATABASES["default"]["NAME"] = str(DATABASES["default"]["NAME"])
DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}" if ON_POSTGRESQL else DATABASES["default"]["NAME"]}
HOME_DIR = DATA_DIR / "home"
SECRET_KEY = "a-key-for-tests-only-0123456789-abcdefghijklmnopqrstuvwxyz"
# A quick one first, then the real one for accounts that a command made.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher", "django.contrib.auth.hashers.PBKDF2PasswordHasher"]
