"""Retention deletes the oldest calls and judges nothing again, so verdicts name calls that are gone."""

import pytest
from django.db import transaction

from inspector.conversations.storage.deleting import expire_calls
from inspector.conversations.storage.findings import stored_findings
from inspector.conversations.storage.store import Store
from inspector.projects import tokens
from inspector.projects.models import Scope
from tests.conversations.logs import ingest
from tests.conversations.test_pages import HOME, words
from tests.engine import bodies
from tests.engine.bodies import MARK, text, user
from tests.engine.traffic import POLICY, START, history, marked, prose, turn, usage, without_body

CALL_PAGES = (
    *("", "transcript/", "family/", "compare/", "with-fix/", "json", "folds/0-99/", "blocks/messages[0].content[0]/"),
    *("share/", "reproduction.jsonl"),
)


def with_a_clock():
    return [turn(history(n), 9 * n, system=[text(f"It is 09:0{n}:00. {POLICY}") | MARK]) for n in range(1, 5)]


def a_thread():
    def reply(n):
        return {"id": f"msg_{n}", "content": [text(prose(f"answer {n}"))]}

    def continuation(n):
        logged = {"started": START.replace(minute=10 * n), "response": reply(n)}
        thread = {"type": "continue", "previous_message_id": f"msg_{n - 1}"}
        return bodies.call(*marked([user(prose(f"question {n}"))]), thread=thread, logged=logged)

    return [turn(history(1), thread={"type": "create"}, reply=reply(0)), *map(continuation, (1, 2, 3))]


def usage_only():
    return [without_body(700 * n, usage(written=5000 + n)) for n in range(4)]


@transaction.atomic
def expire(project, call_id):
    expire_calls(project, lambda: project.calls.filter(pk=call_id))


@pytest.mark.parametrize("log", [with_a_clock, a_thread, usage_only])
@pytest.mark.slow
def test_everything_opens_without_a_conversations_first_call(project, client, run_jobs, log):
    ingest(project, log())
    gone, *left = verdicts = Store(project).verdicts()
    assert [(one.conversation, one.reference, bool(one.cause)) for one in left] == [
        (gone.call, earlier.call, True) for earlier in verdicts[:-1]
    ]
    expire(project, gone.call)

    for verdict in left:
        for page in CALL_PAGES:
            missing = page.startswith("blocks") and log is usage_only
            assert client.get(f"{HOME}calls/{verdict.call}/{page}").status_code == (404 if missing else 200), page
        assert client.post(f"{HOME}experiments/draft/{verdict.call}/", follow=True).status_code == 200
    assert client.get(f"{HOME}calls/{gone.call}/").status_code == 404
    assert "3 calls in 1 conversation" in words(client.get(HOME))
    assert "3 calls" in words(client.get(f"{HOME}conversations/{gone.call}/", follow=True))
    assert "This deletes 3 calls" in words(client.get(f"{HOME}conversations/{gone.call}/delete/"))
    assert client.get(f"{HOME}conversations/{gone.call}/calls.csv").getvalue().count(b"\n") == 4
    chosen = {"conversation": gone.call, "finding": stored_findings(Store(project))[0].key}
    for action in ("try-fix", "best-layout"):
        client.post(f"{HOME}experiments/{action}/", chosen)
        assert project.experiments.latest("pk").call_ids == [verdict.call for verdict in left]
    run_jobs()
    assert not project.jobs.exclude(state="done").exists()

    token = {"Authorization": f"Bearer {tokens.issue(project, Scope.API, 'Script')[1]}"}
    assert client.get(f"/api/v1/conversations/{gone.call}", headers=token).json()["id"] == gone.call
    listed = client.get(f"/api/v1/calls?conversation={gone.call}", headers=token).json()
    assert [(call["id"], call["cause"]) for call in listed["items"]] == [(one.call, one.cause) for one in left]


@pytest.mark.parametrize(
    ("log", "said"),
    [(with_a_clock, "compared with a call that has since been deleted"), (a_thread, "earlier calls have been deleted")],
)
def test_the_page_says_what_is_gone(project, client, log, said):
    ingest(project, log())
    gone, second, *_ = Store(project).all_ids()
    assert "deleted" not in words(client.get(f"{HOME}calls/{second}/"))
    expire(project, gone)
    page = words(client.get(f"{HOME}calls/{second}/"))
    assert said in page
    assert "With the fix" not in page
