"""Two overlapping uploads at once, while the recorder writes and twenty people browse."""

import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from django.conf import settings

from inspector.jobs.models import Job
from inspector.projects import tokens
from tests.engine.bodies import user
from tests.engine.traffic import turn
from tests.failure.traffic import CALLS, assert_intact, log
from tests.support.visitor import Visitor
from tests.support.waiting import wait_until

READERS, MOST_ROUNDS, MOST_RECORDED = 20, 200, 200
LISTS = ("/p/default/", "/p/default/conversations/", "/p/default/conversations/?q=refund", "/p/default/logs/")


def browse(server, number, finished):
    """Pages in turn, with a conversation from each list. The pause leaves the imports some of the processor."""
    visitor, statuses = Visitor(server), Counter()
    for round_number in range(number, number + MOST_ROUNDS):
        page = visitor.get(LISTS[round_number % len(LISTS)])
        statuses[page.status_code] += 1
        if links := re.findall(r'href="(/p/default/(?:conversations|calls)/\d+/)', page.text):
            statuses[visitor.get(links[round_number % len(links)]).status_code] += 1
        if finished.wait(2):
            break
    return statuses


def record(address, finished):
    questions = []
    for number in range(MOST_RECORDED):
        questions.append(f"Recorded question {number}.")
        request = turn([user(questions[-1])], tools=[]).request.to_json()
        httpx2.post(address, json=request, headers={"x-api-key": "dummy"}, timeout=120).raise_for_status()
        if finished.wait(0.2):
            break
    return questions


@pytest.mark.usefixtures("same_database")
def test_nothing_fails_and_each_call_is_stored_once(stand_in, serve, project, command, process_env, request):
    del process_env["INSPECTOR_LEASE_SECONDS"]
    workers = [request.getfixturevalue("worker")() for _ in range(2 * settings.ON_POSTGRESQL)]
    server, finished = serve(), threading.Event()
    address = f"{server.url}/record/{tokens.recording_secret(project)}/v1/messages"
    Visitor(server).upload(log(150, 180))  # So that there is something to read from the start.
    Visitor(server).wait_for_imports()

    with ThreadPoolExecutor(READERS + 3) as pool:
        readers = [pool.submit(browse, server, number, finished) for number in range(READERS)]
        recording = pool.submit(record, address, finished)
        try:
            list(pool.map(lambda data: Visitor(server).upload(data), [log(0, 300), log(150, CALLS)]))
            Visitor(server).wait_for_imports()
        finally:
            finished.set()
    questions = recording.result()
    wait_until(lambda: project.calls.filter(analysed=True).count() >= CALLS + len(questions), "the recorded calls")
    wait_until(lambda: not Job.objects.filter(ended_at=None).exists(), "the jobs")

    assert set(sum((reader.result() for reader in readers), Counter())) == {200}
    assert not any("Traceback" in process.output for process in [server, *workers])
    assert set(Job.objects.values_list("state", flat=True)) == {"done"}
    lines = command("export").stdout.encode().splitlines(keepends=True)
    recorded = b"".join(line for line in lines if b"Recorded question" in line)
    assert re.findall(r"Recorded question \d+\.", recorded.decode()) == questions
    assert_intact(command, log() + recorded)
