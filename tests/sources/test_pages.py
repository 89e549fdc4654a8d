import re
from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from inspector.conversations.models import Upload
from inspector.conversations.watch.running import upload_for, watcher_of
from inspector.jobs import schedule
from inspector.projects.tokens import recording_secret
from inspector.sources.activity import statuses
from tests.sources.calls import line, rows

LOGS, OVERVIEW = "/p/default/logs/", "/p/default/"


def text(response):
    assert response.status_code == 200
    return " ".join(strip_tags(response.text).split())


def every_hour(ended_ago, app="shop"):
    """Nine days of calls."""
    end = timezone.now() - ended_ago
    return b"".join(line(turn, app, timestamp=(end - timedelta(hours=turn)).isoformat()) for turn in range(9 * 24))


def test_a_source_is_one_row_with_its_counts_and_is_no_import(client, post, stored):
    for turn in range(3):
        post(line(turn, timestamp=None) + b"oops", X_Prefix_Source="<b>shop", X_Prefix_Dropped="2")
        stored()
    page = client.get(LOGS)
    assert (page.text.count('class="upload '), "<b>shop" in page.text) == (1, False)
    for told in ("Capture", "3 calls · last call just now", "dropped 6 calls", "Skipped 3", "line 2: This is not"):
        assert told in text(page)


def test_the_list_is_sent_again_only_when_it_has_changed(client, post, stored):
    def address():
        return re.search(r'hx-get="([^"]*/sources/[^"]*)"', client.get(LOGS).text)[1]

    first = address()
    assert client.get(first).status_code == 204
    post(line(0))
    assert "No worker is running" in text(client.get(first))
    waiting = address()
    stored()
    assert ("1 call" in text(client.get(waiting)), client.get(address()).status_code) == (True, 204)


def test_the_list_takes_as_many_queries_for_many_sources(client, post, stored, django_assert_max_num_queries):
    post(b"".join(line(turn, f"app {turn}") for turn in range(12)))
    stored()
    with django_assert_max_num_queries(5):
        assert text(client.get(f"{LOGS}sources/")).count("1 call") == 12


def test_a_silent_source_is_shown_until_it_has_a_call_again(client, post, stored):
    post(every_hour(timedelta(hours=6)) + every_hour(timedelta(), "search"))
    stored()
    assert re.findall(r"(\w+) has been silent", text(client.get(OVERVIEW))) == ["shop"]
    assert re.findall(r"(\w+) Capture silent", text(client.get(LOGS))) == ["shop"]
    post(line(0, timestamp=None))
    stored()
    assert "silent" not in text(client.get(OVERVIEW)) + text(client.get(LOGS))


def test_a_watch_is_a_source_and_leaves_the_overview_a_month_after_it_ended(client, project, tmp_path):
    (path := tmp_path / "calls.jsonl").write_bytes(every_hour(timedelta(days=31)))
    watcher_of(upload_for(project, [str(path)]), [str(path)], print).poll(without_rest=True)
    assert [(one.kind, one.is_silent) for one in statuses(project)] == [("Watch", True)]
    assert ("silent" in text(client.get(LOGS)), "silent" in text(client.get(OVERVIEW))) == (True, False)


def test_a_clock_that_runs_ahead_hides_no_silence(post, stored, project):
    post(line(0, timestamp="2099-01-01T00:00:00Z"))
    stored()
    assert statuses(project)[0].last_call <= timezone.now()


def test_deleting_a_source_deletes_its_calls(client, post, stored, project):
    post(line(0) + line(1, "search"))
    stored()
    address = re.search(r'href="([^"]*)" aria-label="Delete shop"', client.get(LOGS).text)[1]
    assert "Delete the source “shop”? This deletes 1 call" in text(client.get(address))
    client.post(address)
    assert "Deleting…" in text(client.get(LOGS))
    assert (len(stored()), rows(project)) == (1, {"search": 1})


@pytest.mark.parametrize("recent", [0, 1])
def test_retention_takes_a_sources_old_calls_and_leaves_its_row(post, stored, project, recent):
    post(line(0, timestamp="2020-01-01T00:00:00Z") + line(1, timestamp=None) * recent, X_Prefix_Dropped="4")
    stored()
    Upload.objects.update(created_at=timezone.now() - timedelta(days=400))
    project.retention_days = 7
    project.save()
    schedule.queue_due()
    assert (len(stored()), rows(project), project.sources.get().dropped) == (recent, {"shop": recent}, 4)


def test_the_set_up_is_ready_to_paste(client, project):
    panel = client.get("/p/default/recorder/").text
    assert f'    "http://testserver",\n    token="{recording_secret(project)}",' in panel
    assert f'OTEL_EXPORTER_OTLP_HEADERS="Authorization=Bearer%20{recording_secret(project)}"' in panel
