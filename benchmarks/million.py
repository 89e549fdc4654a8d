"""Time every page on a million small calls in PostgreSQL, and print rows as JSON. speed.py runs it as `million`.

    python benchmarks/million.py [CALLS]

It starts PostgreSQL as the tests do, and imports 5,000 calls. SQL then copies their rows to earlier and later hours,
under new ids. A copy's verdict still names the original, so single conversations are opened among the originals.
Each copy has 500 customers of its own, so a million calls have 100,000. One more, `acme`, makes a tenth of all calls.
"""

import io
import json
import os
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from workload import Workload

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

IMPORTED = 5000
HOURS_APART = 5  # The imported calls take a little over four.
CUSTOMERS = 500
REQUESTS = 9
FINDING = "system_changed:system[0]"

# How the copy numbered `n` differs from its original. Ids move by a step that no original reaches.
_ID = f"{{}} + n * {IMPORTED}"
_HOURS = f"(CASE WHEN n > :before THEN n - :before ELSE n - :before - 1 END * {HOURS_APART})"
_TIME = f"{{}} + {_HOURS} * interval '1 hour'"
_UPLOAD = "{} + GREATEST(n - :large, 1)"
_KEY = "CASE WHEN length({0}) > 0 THEN decode(md5({0} || int4send(n)), 'hex') ELSE {0} END"
COPIED = {
    "StoredCall": {"id": _ID, "upload_id": _UPLOAD, "started": _TIME}
    | dict.fromkeys(("match_key", "request_key", "start_key"), _KEY),
    "SourceRecord": {"id": _ID, "call_id": _ID, "upload_id": _UPLOAD, "fingerprint": _KEY},
    "StoredVerdict": {
        "call_id": _ID,
        "conversation": _ID,
        "started": f"{{}} + {_HOURS} * 3600",
        "hour": f"{{}} + {_HOURS}",
    },
    "Conversation": dict.fromkeys(("id", "first_call_id", "last_call_id"), _ID) | {"started": _TIME, "ended": _TIME},
    "ConversationSums": {"id": _ID, "conversation": _ID},
    "HourSums": {"id": _ID, "hour": f"{{}} + {_HOURS}"},
    "LabelSums": {"id": "{} + n", "value": "{} || '-' || n"},
    "CallLabel": {"verdict_id": _ID, "label_id": "CASE WHEN {0} = :acme THEN {0} ELSE {0} + n END"},
}


def _labelled(line: bytes) -> bytes:
    call = json.loads(line)
    conversation = int(call["response"]["id"].split("_")[1])
    customer = f"c{(conversation - conversation // 10) % CUSTOMERS}" if conversation % 10 else "acme"
    labels = {"app": "shop", "release": f"1.{conversation * 10 // IMPORTED}", "customer": customer}
    return json.dumps(call | {"labels": labels}).encode() + b"\n"


def _in_the_large_upload(calls: int) -> int:
    """A quarter. Of a million, that is about as many as fit into 1 GB."""
    return calls // 4 // IMPORTED * IMPORTED


def start(stack: ExitStack) -> None:
    from inspector.web import startup
    from tests.support.services import PostgresServer

    server = PostgresServer()
    stack.callback(server.remove)
    server.start()
    os.environ.update(
        DATABASE_URL=server.url,
        INSPECTOR_SECRET_KEY="k" * 50,
        INSPECTOR_DATA_DIR=stack.enter_context(TemporaryDirectory()),
    )
    startup.configure()
    startup.prepare()


def fill(calls: int) -> None:
    from django.apps import apps
    from django.db import connection
    from django.db.models import F

    from inspector.conversations.ingest.importing import import_logs
    from inspector.conversations.models import GroupSums, LabelSums
    from inspector.conversations.storage.sums import SUMS
    from inspector.formats.reading import LogFile
    from inspector.projects.models import Project

    project, log = Project.default(), b"".join(map(_labelled, islice(Workload("small").lines(), IMPORTED)))
    import_logs(project.uploads.create(name="Imported"), [LogFile("log.jsonl", lambda: io.BytesIO(log))])
    copies = calls // IMPORTED - 1
    find_layouts(copies)
    large = _in_the_large_upload(calls) // IMPORTED
    project.uploads.create(name="Large", added=large * IMPORTED)
    for _ in range(copies - large):
        project.uploads.create(name="Recorded", added=IMPORTED, origin="recorder")
    GroupSums.objects.update(**{name: F(name) * (copies + 1) for name in ("conversations", *SUMS)})
    (acme := LabelSums.objects.filter(value="acme")).update(**{name: F(name) * (copies + 1) for name in SUMS})
    with connection.cursor() as cursor:
        cursor.execute("SET session_replication_role = replica")  # Foreign keys are not checked.
        for name, moved in COPIED.items():
            meta = apps.get_model("conversations", name)._meta
            columns = [str(field.column) for field in meta.concrete_fields]
            values = ", ".join(moved.get(column, "{}").format(column) for column in columns)
            values = values.replace(":before", str(copies // 2)).replace(":large", str(large - 1))
            values = values.replace(":acme", str(acme.get().pk))
            cursor.execute(
                f"INSERT INTO {meta.db_table} ({', '.join(columns)}) "
                f"SELECT {values} FROM generate_series(1, {copies}) AS n, {meta.db_table} ORDER BY n"
            )
        LabelSums.objects.filter(value__startswith="acme-").delete()
        cursor.execute("VACUUM ANALYZE")  # As autovacuum would have by now.
    open_review()
    connection.close()


def run_jobs() -> None:
    from inspector.jobs import lifecycle
    from inspector.jobs.models import Job

    for job in Job.objects.filter(state=Job.State.QUEUED):
        lifecycle.run(job.pk)


def find_layouts(copies: int) -> None:
    """In the imported calls. Each version then gets the copies of its calls."""
    from django.db.models import F

    from inspector.projects.models import Project
    from inspector.reviews.models import LayoutVersion, VersionPart
    from inspector.reviews.surveying import refresh

    refresh(Project.default())
    run_jobs()
    LayoutVersion.objects.update(calls=F("calls") * (copies + 1), conversations=F("conversations") * (copies + 1))
    for n in range(1, copies + 1):
        ids, seconds = n * IMPORTED, (n - copies // 2 - (n <= copies // 2)) * HOURS_APART * 3600
        parts = list(VersionPart.objects.filter(first_call__lte=IMPORTED))
        for part in parts:
            part.pk, part.call_ids = None, [pk + ids for pk in part.call_ids]
            part.first_call, part.lowest_call, part.highest_call = (
                pk + ids for pk in (part.first_call, part.lowest_call, part.highest_call)
            )
            part.started, part.ended = part.started + seconds, part.ended + seconds
        VersionPart.objects.bulk_create(parts)


def open_review() -> None:
    """Of the busiest layout, with its savings and its cost worked out."""
    from inspector.projects.models import Project
    from inspector.reviews import periods, pricing, proposals, reviewing
    from inspector.reviews.models import Survey

    project = Project.default()
    Survey.objects.update(stamp=periods.stamp_of(project))
    version = project.layout_versions.latest("calls")
    pricing.ask_for_savings(version)
    pasted = json.dumps(json.loads(next(Workload("small").lines()))["request"])
    reviewing.open_review(project, None, proposals.from_paste(project, pasted, version), "A change")
    run_jobs()


def addresses(calls: int) -> Iterator[tuple[str, str, str]]:
    """The name of each page, its address, and words that it must show."""
    from inspector.projects.models import Project

    project = Project.default()
    home, call = project.get_absolute_url(), IMPORTED // 2
    small, large = project.uploads.order_by("pk").values_list("pk", flat=True)[:2]
    conversations = calls // 5
    filters = {
        "": ("", conversations),
        ", with misses": ("show=misses", conversations // 5),
        ", healthy": ("show=healthy", conversations * 4 // 5),
        ", several calls": ("show=several", conversations),
        ", one model": ("model=claude-sonnet-5-5", conversations),
        ", one finding": (f"finding={FINDING}", conversations // 5),
        f", an upload of {IMPORTED:,}": (f"upload={small}", IMPORTED // 5),
        f", an upload of {_in_the_large_upload(calls):,}": (
            f"upload={large}",
            _in_the_large_upload(calls) // 5,
        ),
    }
    yield "overview", home, f"{calls:,} calls in {conversations:,} conversations"
    yield "findings as CSV", f"{home}findings.csv", FINDING
    for name, (query, found) in filters.items():
        yield f"list{name}", f"{home}conversations/?{query}", f"{found:,} conversations"
    yield "list, refused", f"{home}conversations/?show=refused", "No conversation matches"
    for sort in ("started", "calls", "read", "cost", "avoidable"):
        for order in (sort, f"-{sort}"):
            yield f"list, sort={order}", f"{home}conversations/?sort={order}", "Task "
    yield "list, its middle page", f"{home}conversations/?page={conversations // 80}", "Task "
    for name, (query, found) in filters.items():
        yield f"breakdown{name}", f"{home}breakdown/?{query}", f"{found * 5:,} billed calls"
    yield from _selections(home, calls)
    yield "conversation", f"{home}calls/{call}/", "Task "
    yield "transcript", f"{home}calls/{call}/transcript/", "Task "
    yield "family", f"{home}calls/{call}/family/", "Task "
    layout = project.layout_versions.latest("calls")
    yield "layouts", f"{home}layouts/", "Kind of traffic"
    yield "a layout, with its savings", layout.get_absolute_url(), "Savings are simulated"
    yield "a layout, from a call", f"{home}layouts/{calls // 2}/", "its first call"
    yield "reviews", f"{home}reviews/", "A change"
    yield "a review", f"{home}reviews/1/", "2,000"
    yield "a new review", f"{home}reviews/new/?before={layout.pk}", f"{layout.calls:,} calls"
    yield "a new revision", f"{home}reviews/1/revise/", "The same as revision 1"
    yield "Add logs", f"{home}logs/", "Recorded"
    yield "recorder", f"{home}recorder/", ""
    yield "recorder's latest calls", f"{home}recorder/recorded/", "Task "
    yield "settings", f"{home}settings/", "Settings"
    yield "delete a conversation?", f"{home}conversations/{call}/delete/", "deletes 5 calls"
    yield "delete a small upload?", f"{home}logs/{small}/delete/", f"deletes {IMPORTED:,} calls"
    yield "delete the large upload?", f"{home}logs/{large}/delete/", f"{_in_the_large_upload(calls):,} calls"
    yield "delete the project?", f"{home}settings/delete/", ""
    yield "delete old calls?", f"POST {home}settings/retention/", "calls"
    yield "metrics", "/metrics", "prefix_inspector_calls{"
    yield "API: conversations", "/api/v1/conversations", f'"count": {conversations}'
    yield "API: calls", "/api/v1/calls", f'"count": {calls}'
    yield "API: calls, their middle page", f"/api/v1/calls?page={calls // 200}", f'"count": {calls}'
    yield "API: a finding's calls", f"/api/v1/calls?finding={FINDING}", FINDING
    yield "API: findings", "/api/v1/findings", FINDING
    yield "API: uploads", "/api/v1/uploads", "Recorded"


def _selections(home: str, calls: int) -> Iterator[tuple[str, str, str]]:
    week = "since=2026-11-28T09:30Z&until=2026-12-05T09:30Z"
    selections = {
        "one customer": "where=customer%3Dc7",
        "the largest customer": "where=customer%3Dacme",
        "one release": "where=release%3D1.1",
        "a week": week,
    }
    for name, query in selections.items():
        yield f"overview, {name}", f"{home}?{query}", "avoidable"
        yield f"list, {name}", f"{home}conversations/?{query}", "Task "
        yield f"breakdown, {name}", f"{home}breakdown/?{query}", "billed calls that you chose"
        yield f"layouts, {name}", f"{home}layouts/?{query}", "Kind of traffic"
        yield f"API: calls, {name}", f"/api/v1/calls?{query}", '"customer"'
    customers = calls // IMPORTED * CUSTOMERS + 1
    yield "top customers", f"{home}breakdown/?by=customer", f"{customers - 12:,} more"
    yield "top customers of a week", f"{home}breakdown/?by=customer&{week}", "acme"
    yield "top customers of a release", f"{home}breakdown/?by=customer&where=release%3D1.1", "acme"
    for by, shown in (("release", "1.1"), ("application", "shop"), ("day", "2026")):
        yield f"breakdown by {by}", f"{home}breakdown/?by={by}", shown
    yield "the menu of labels", f"{home}filters/labels/", "acme"
    yield "the menu of labels, searched", f"{home}filters/labels/?where=c499-1", "c499-1"


def timed(name: str, address: str, must_show: str) -> dict[str, Any]:
    """Each request opens its own connection, as on a server. The first loads templates, and gives the queries."""
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from inspector.projects import tokens
    from inspector.projects.models import Project, Scope

    token = {"authorization": f"Bearer {tokens.issue(Project.default(), Scope.API, 'Benchmark')[1]}"}
    client = Client(headers={"host": "localhost"} | (token if address.startswith(("/api/", "/metrics")) else {}))

    def send() -> Any:
        return client.post(address[5:], {"days": 1}) if address.startswith("POST ") else client.get(address)

    with CaptureQueriesContext(connection) as captured:
        response = send()
    queries, body = len(captured), response.getvalue()
    if response.status_code != 200 or must_show.encode() not in body:
        sys.exit(f"{name}: the page is not the one to be measured (status {response.status_code}).")
    times = []
    for _ in range(REQUESTS):
        connection.close()
        begun = time.perf_counter()
        send().getvalue()
        times.append((time.perf_counter() - begun) * 1000)
    return {"name": name, "ms": statistics.median(times), "queries": queries, "kb": len(body) / 1000}


def main() -> None:
    calls = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with ExitStack() as stack:
        start(stack)
        fill(calls)
        print(json.dumps([timed(*page) for page in addresses(calls)]))


if __name__ == "__main__":
    main()
