import io

import pytest
from django.urls import reverse

from inspector.conversations.ingest.importing import Incoming, queue_upload
from inspector.conversations.storage.store import Store
from inspector.experiments.live import sending
from inspector.experiments.models import Experiment, Run
from inspector.projects.api_key import set_api_key
from tests.experiments.clouds import LOGGED
from tests.experiments.traffic import KEY, body, log
from tests.support.loopback import only_loopback


@pytest.fixture
def load(project, run_jobs):
    """`load(bodies)` imports a log, and gives the ids of the project's calls."""

    def load(bodies=None, **options):
        data = log(bodies or map(body, range(4)), **options)
        queue_upload(project, [Incoming("support.jsonl", len(data), io.BytesIO(data))])
        run_jobs()
        return Store(project).all_ids()

    return load


class Person:
    """Someone at the pages, without a browser."""

    def __init__(self, client, project):
        self.client, self.project = client, project

    def url(self, name, *arguments):
        return reverse(name, args=[self.project.slug, *arguments])

    def post(self, route, *arguments, **fields):
        return self.client.post(self.url(route, *arguments), fields)

    def reads(self, thing):
        response = self.client.get(thing if isinstance(thing, str) else thing.get_absolute_url())
        assert response.status_code == 200
        return " ".join(response.content.decode().split())

    def opens_draft(self, call_id):
        return self._experiment(self.post("draft-call", call_id))

    def tries_fix(self, finding="system_changed:system[0]", **fields):
        return self._experiment(self.post("try-fix", finding=finding, **fields))

    def edits(self, experiment, action, **fields):
        fields.setdefault("version", experiment.variants.get().version)
        return self.post("edit-draft", experiment.pk, action=action, **fields)

    def removes_clock(self, experiment):
        self.edits(experiment, "text", path="system[0]", text=body(0, clock=False)["system"][0]["text"])

    def prepares(self, experiment, **fields):
        assert "/runs/" in self.post("prepare-run", experiment.pk, **fields).url
        return Run.objects.first()

    def confirms(self, run, cap=100, **fields):
        self.post("confirm-run", run.pk, cap=cap, **fields)
        run.refresh_from_db()
        return run

    def downloads(self, route, experiment):
        return self.client.get(self.url(route, experiment.variants.get().pk))

    def _experiment(self, response):
        return Experiment.objects.get(pk=response.url.split("/")[-2])


@pytest.fixture
def person(client, project):
    return Person(client, project)


@pytest.fixture
def draft(person, load):
    """Of the third call, with its clock removed."""
    experiment = person.opens_draft(load()[2])
    person.removes_clock(experiment)
    return experiment


@pytest.fixture
def draft_on(person, load):
    """A function that gives the same draft, of calls that were logged on a cloud."""

    def draft_on(platform, **settings):
        _, url, model = LOGGED[platform]
        experiment = person.opens_draft(load([body(turn, model=model, **settings) for turn in range(3)], url=url)[2])
        person.removes_clock(experiment)
        return experiment

    return draft_on


@pytest.fixture
def loopback():
    with only_loopback():
        yield


@pytest.fixture
def api(stand_in, project, monkeypatch):
    """The stand-in, with a key for it and no waiting."""
    set_api_key(project, KEY)
    monkeypatch.setattr(sending, "READABLE_AFTER_SECONDS", 0)
    monkeypatch.setattr(sending, "BACK_OFF_SECONDS", (0.01, 0.01))
    return stand_in


@pytest.fixture
def send(person, run_jobs):
    def send(experiment, cap=100, **options):
        run = person.confirms(person.prepares(experiment, **options), cap)
        run_jobs()
        run.refresh_from_db()
        return run

    return send
