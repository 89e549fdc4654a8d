import io
import json

import pytest

from inspector.conversations.ingest.importing import import_logs
from inspector.formats.reading import LogFile
from inspector.projects import tokens
from inspector.projects.models import Scope
from tests.support.small_demo import small_log


@pytest.fixture
def add_log(project):
    def add(log, into=project, name="calls.jsonl"):
        log = log if isinstance(log, bytes) else "\n".join(map(json.dumps, log)).encode()
        import_logs(into.uploads.create(name=name), [LogFile(name, lambda: io.BytesIO(log))])

    return add


@pytest.fixture
def demo(add_log):
    log = small_log()
    add_log(log)
    return log


@pytest.fixture
def get(client, project):
    """Ask the API with a token of the project, or of another."""

    def get(path, project=project, **query):
        secret = tokens.issue(project, Scope.API, "Script")[1]
        return client.get(f"/api/v1/{path}", query, headers={"Authorization": f"Bearer {secret}"})

    return get
