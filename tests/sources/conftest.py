import pytest

from inspector.conversations.storage.store import Store
from inspector.projects.tokens import recording_secret


@pytest.fixture
def post(client, project):
    def post(body, path="/v1/calls", content_type="application/x-ndjson", **headers):
        headers = {"Authorization": f"Bearer {recording_secret(project)}"} | headers
        return client.generic("POST", path, body, content_type, headers=headers)

    return post


@pytest.fixture
def stored(project, run_jobs):
    def stored():
        run_jobs()
        assert not project.jobs.filter(state="failed").exists()
        assert not project.calls.filter(analysed=False).exists()
        store = Store(project)
        return [call for _, call in store.calls(store.all_ids())]

    return stored
