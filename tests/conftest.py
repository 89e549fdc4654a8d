"""Fixtures for every test. tests/settings.py has already cleared ANTHROPIC_* and closed the way to the API."""

import os
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from inspector.engine.catalog import OVERRIDES_VARIABLE, catalog
from inspector.jobs import lifecycle
from inspector.jobs.models import Job
from inspector.projects.models import Project
from tests.support.stand_in import StandIn

pytest_plugins = [
    "tests.support.services",  # First, since the others import it.
    "tests.support.browser",
    "tests.support.people",
    "tests.support.processes",
    "tests.support.selection",
    "tests.support.small_demo",
    "pytester",
]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_real_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def model_facts(monkeypatch):
    """A function that names a file of overrides, as a user would before starting the program."""

    def use(path):
        monkeypatch.setenv(OVERRIDES_VARIABLE, str(path))
        catalog.cache_clear()

    yield use
    catalog.cache_clear()


@pytest.fixture
def project(db):
    return Project.default()


@pytest.fixture(scope="session")
def shared():
    """Other people's logs and recordings, which are kept beside the checkout and never in it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


@pytest.fixture
def run_jobs(db):
    """A function that runs the queued jobs in the test's own thread, as a worker would."""

    def run():
        while job := Job.objects.filter(state=Job.State.QUEUED).order_by("pk").first():
            lifecycle.run(job.pk)

    return run


@pytest.fixture
def stand_in(settings, monkeypatch):
    """A stand-in for the Messages API. It is the upstream of this process, and of those started afterwards."""
    with StandIn() as server:
        for name, url in server.settings.items():
            setattr(settings, name, url)
            monkeypatch.setenv(f"INSPECTOR_{name}", url)
        yield server
