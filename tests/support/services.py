"""Real Redis and PostgreSQL servers: those named by TEST_REDIS_URL and TEST_DATABASE_URL, or our own."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url
import psycopg
import pytest
import redis
from django.conf import settings

from tests.support.waiting import wait_until


def find_program(*names, folders=()):
    """A program's path. Without it the test skips, except in CI, where everything must be installed."""
    search = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    for name in names:
        if path := shutil.which(name, path=search):
            return path
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return stop(f"{names[0]} is not installed")


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RedisServer:
    """It keeps nothing on disk, so it starts again empty."""

    def __init__(self):
        self._program, self._port = find_program("redis-server", "valkey-server"), spare_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"

    def start(self):
        command = [self._program, "--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_until(self._answers, "Redis")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


class PostgresServer:
    def __init__(self):
        self._pg_ctl = find_program("pg_ctl", folders=sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self._folder, self._port = tempfile.mkdtemp(prefix="inspector-postgres-"), spare_port()
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self.url = f"postgresql://postgres@127.0.0.1:{self._port}/postgres"
        self._control("initdb", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-locale --no-sync")

    def start(self):
        self._control("start", "-l", "server.log", "-o", f"-h 127.0.0.1 -p {self._port} -k {self._folder} -F")

    def stop(self):
        self._control("stop", "-m", "fast")

    def lend(self, folder):
        """Make a folder that the server may write to."""
        folder.mkdir()
        if self._user:
            shutil.chown(folder, self._user)
        return folder

    def remove(self):
        with suppress(subprocess.CalledProcessError):  # A test may have left it stopped.
            self._control("stop", "-m", "immediate")
        shutil.rmtree(self._folder)

    def _control(self, *arguments):
        command = [self._pg_ctl, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def new_database(server_url):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    yield with_database(server_url, name)
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def with_database(server_url, name):
    return urlsplit(server_url)._replace(path=f"/{name}").geturl()


@pytest.fixture
def redis_server():
    """A Redis of the test's own, which it may stop and start."""
    server = RedisServer()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def redis_url(request):
    """An empty Redis database. Of TEST_REDIS_URL, each parallel test process takes one, and empties it."""
    if not (named := os.environ.get("TEST_REDIS_URL")):
        return request.getfixturevalue("redis_server").url
    url = with_database(named, os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    with redis.Redis.from_url(url) as client:
        client.flushdb()
    return url


@pytest.fixture(scope="session")
def postgres_server_url():
    if named := os.environ.get("TEST_DATABASE_URL"):
        yield named
        return
    server = PostgresServer()
    server.start()
    yield server.url
    server.remove()


@pytest.fixture
def postgres_url(postgres_server_url):
    """An empty PostgreSQL database, whichever database the suite runs on."""
    with new_database(postgres_server_url) as url:
        yield url


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    if settings.ON_POSTGRESQL:
        server = dj_database_url.parse(request.getfixturevalue("postgres_server_url"))
        settings.DATABASES["default"].update({key: server[key] for key in ("HOST", "PORT", "USER", "PASSWORD")})
