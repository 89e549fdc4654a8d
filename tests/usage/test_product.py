"""Reports through the commands, the API and the pages."""

import io
from datetime import timedelta

import pytest
from django.core.management import call_command

from inspector.conversations.ingest.importing import import_logs
from inspector.jobs import lifecycle
from inspector.usage.models import ReportBucket
from inspector.web import retention
from tests.formats.logs import jsonl, upload
from tests.usage.reports import FIRST, SONNET, daily, export, page, totals_of

USES = daily((5000, 400), (5200, 410), (300, 5100))
NAMES = ("uncached", "read", "written")


def log(day, read):
    usage = {"input_tokens": 0, "cache_read_input_tokens": read, "output_tokens": 0}
    response = {"id": f"msg_{day}", "type": "message", "model": SONNET, "content": [], "usage": usage}
    return jsonl({"timestamp": f"2026-12-{day:02}T09:30:00Z", "response": response})


def counts(totals):
    return tuple(totals[name] for name in NAMES)


def test_analyze_gives_the_totals_of_a_report_alone(analyze):
    status, report = analyze([export(USES), page(USES, 1)], "--json")
    assert (status, report["totals"]["calls"], report["findings"]) == (0, 0, [])
    assert counts(report["totals"]) == counts(report["usage_report"]["totals"]) == totals_of(USES)
    for flags in ([], ["--markdown"]):
        assert "On 3 Dec 2026, reads turned into writes" in analyze([export(USES)], *flags)[1]


def test_calls_are_not_added_but_cover_part_of_the_bill(analyze, dashboard):
    files = [export(daily((4000, 0), uncached=0)), log(1, 1_000_000), log(20, 500)]
    report = analyze(files, "--json")[1]
    assert (report["totals"]["read"], report["usage_report"]["totals"]["read"]) == (1_000_500, 4_000_000)
    assert report["usage_report"]["covered_share"] == 0.25
    dashboard.add(*files)
    assert dashboard.get("usage") == report["usage_report"]
    assert "cover 25% of the bill: $0.300 of $1.20" in dashboard.page("usage/")


def test_calls_cover_at_most_what_was_billed_on_their_day(analyze):
    files = [page(daily((100, 0), (300, 0), uncached=0), by=()), log(1, 900_000)]
    text = " ".join(analyze(files)[1].split())
    assert "cover 25% of the bill: 100k tokens of 400k tokens. On some days they exceed it" in text


def test_the_demo_covers_nothing(dashboard, project):
    dashboard.add(export(USES))
    project.uploads.filter(pk=dashboard.add(log(1, 1_000_000))).update(origin="demo")
    assert dashboard.get("usage")["covered_share"] == 0


def test_a_gate_fails_on_a_report_alone(analyze):
    status, text = analyze([export(USES)], "--max-avoidable", "100")
    assert (status, "FAILED: A usage report holds no calls" in text) == (1, True)
    status, text = analyze([export(USES), log(1, 500), log(2, 500)], "--max-avoidable", "100")
    assert (status, "Not checked: the usage report" in text) == (0, True)


def test_there_is_nothing_to_fix_in_a_report_and_nothing_to_show_of_an_empty_one(analyze):
    assert analyze([export(USES)], "--fix", "all")[0] == 2
    assert analyze([{"data": [page(USES)["data"][0] | {"results": []}]}])[0] == 2


def test_a_project_with_only_a_report_leads_to_its_page(dashboard):
    assert "No usage report yet" in dashboard.page("usage/")
    added = dashboard.get(f"uploads/{dashboard.add(export(USES))}")
    assert (added["state"], added["report_rows"], added["added"]) == ("done", 3, 0)
    for path in ("", "conversations/", "logs/"):
        assert 'href="/p/default/usage/">See the usage' in dashboard.page(path)
    assert "On 3 Dec 2026, reads turned into writes" in dashboard.page("usage/")


def test_ingest_and_paste(dashboard, tmp_path):
    (tmp_path / "usage.csv").write_text(export(USES[:1]))
    call_command("ingest", str(tmp_path / "usage.csv"), stdout=(output := io.StringIO()))
    assert "/p/default/usage/" in output.getvalue()
    dashboard.post("logs/", text=export(USES[1:], delimiter="\t"))
    assert counts(dashboard.get("usage")["totals"]) == totals_of(USES)


def test_an_import_that_runs_again_stores_nothing_twice(project):
    added = project.uploads.create(name="usage")
    for _ in range(2):
        import_logs(added, upload({"usage": export(USES)}))
    assert ReportBucket.objects.count() == 3


def test_reports_go_with_their_upload(dashboard):
    whole, _ = dashboard.add(export(USES)), dashboard.add(page(USES[1:], 1))
    assert counts(dashboard.get("usage")["totals"]) == totals_of(USES)
    assert "This deletes its usage reports" in dashboard.page(f"logs/{whole}/delete/")
    dashboard.post(f"logs/{whole}/delete/")
    assert counts(dashboard.get("usage")["totals"]) == totals_of(USES[1:])


def test_retention_deletes_old_days_and_keeps_the_upload_for_the_rest(dashboard, project, monkeypatch):
    dashboard.add(export(USES))
    project.uploads.update(created_at=FIRST)
    monkeypatch.setattr(retention, "cutoff", lambda days: FIRST + timedelta(days=2))
    asked = dashboard.client.post("/p/default/settings/retention/", {"days": 7})
    assert b"also deletes 2 days of usage reports" in asked.content
    project.retention_days = 7
    project.save()
    assert retention.projects_with_expired_text() == [project]
    lifecycle.run(lifecycle.enqueue(project, "expire").pk)
    assert counts(dashboard.get("usage")["totals"]) == totals_of(USES[2:])


def test_names_are_masked_and_stay_text(dashboard):
    secret = "sk-ant-api03-" + "Zq8x" * 23
    dashboard.add(export(daily((5000, 400), (300, 5100), (0, 0), key=f"<b>{secret}")))
    shown = dashboard.page("usage/")
    assert "&lt;b&gt;" in shown
    assert "“<b>" not in shown
    assert secret not in str(list(ReportBucket.objects.values()))


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("by=workspace", "1 Dec 2026 · Default · 92% read"),
        ("by=model&key=key+3", "Only key <b>key 3</b>"),
        ("first=2026-12-02&last=2026-12-02", "too short to show a change"),
        ("first=2027-01-01", "No usage on these days"),
        ("first=soon&by=colour", "is not a time"),
        ("key=absent", "no such usage"),
        ("", "3 more"),
    ],
)
def test_the_page_groups_and_narrows(dashboard, query, shown):
    dashboard.add(export([use._replace(key=f"key {number}") for use in USES for number in range(9)]))
    assert shown in dashboard.page(f"usage/?{query}")
