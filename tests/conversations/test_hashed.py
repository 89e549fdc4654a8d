"""A log without text gives the findings of the full one, and no digest is ever shown or sent as text."""

import gzip
import html
import json
import re
from collections import deque

import pytest

from inspector import cli
from inspector.engine.examples import LONG, MARKER, call, history, message, text, tool, written
from inspector.engine.fixing.fix import all_fixers
from inspector.engine.misses.cause import all_causes
from inspector.experiments.models import Experiment, Run, Variant
from inspector.formats import native
from inspector.reviews.models import Review
from tests.conversations.logs import stored_calls
from tests.formats.logs import as_bytes
from tests.support.hashed import OTHER_KEY, digests_in, hashed, lines_of

_OF_A_CALL = ("conversation", "diverges_at", "later_differences", "cause", "notes", "effort")
_OF_A_FINDING = ("cause", "path", "calls", "conversations", "volatile", "varies_by", "basis", "trigger", "advice")


def verdicts_in(report):
    calls = [
        [one[name] for name in _OF_A_CALL]
        + [(one["predicted"] or {}).get("read_through"), len(one["tools_offered"])]
        + [(problem["code"], problem["path"]) for problem in one["errors"] + one["warnings"]]
        for one in report["calls"]
    ]
    return calls, [[one[name] for name in _OF_A_FINDING] for one in report["findings"]]


@pytest.fixture
def compared(analyze):
    """Asserts that a log gives the same with and without its text, and returns the report without."""

    def compare(lines, *flags):
        full, without = (analyze([log], "--json", *flags)[1] for log in (lines, hashed(lines)))
        assert verdicts_in(without) == verdicts_in(full)
        for one, other in zip(without["findings"], full["findings"], strict=True):
            assert one["avoidable_usd"] == pytest.approx(other["avoidable_usd"], rel=0.08)
        if "--fix" in flags:
            assert [one["kind"] for one in without["fixed"]["fixes"]] == [one["kind"] for one in full["fixed"]["fixes"]]
            assert (without["fixed"]["saving_usd"] or 0) == pytest.approx(full["fixed"]["saving_usd"] or 0, rel=0.1)
        assert digests_in(json.dumps(without)) == []
        return without

    return compare


def varying(sentence, values, turns=(1, 2, 3)):
    prompts = [text(f"You sort parcels.\n\n{sentence.format(value)}\n{LONG}") | MARKER for value in values]
    return [call(turn, system=[prompt]) for turn, prompt in zip(turns, prompts, strict=False)]


CLOCK = varying("The time is {} in office 12.", ["09:01", "09:02", "09:03"])


@pytest.mark.parametrize("cause", all_causes())
def test_each_causes_example_gives_the_same_finding(compared, cause):
    assert cause in [one["cause"] for one in compared(all_causes()[cause].example())["findings"]]


@pytest.mark.parametrize("fix", all_fixers())
def test_each_fix_can_still_be_simulated(compared, fix):
    assert compared(all_fixers()[fix].example(), "--fix", fix)["fixed"]["saving_usd"] > 0


@pytest.mark.parametrize("folder", ["cases", "field-cases"])
def test_the_cases_give_the_same_findings_and_fixes(compared, shared, folder):
    paths = sorted((shared / folder).glob("*.jsonl"))
    assert paths
    for path in paths:
        compared(lines_of(path), "--fix", "all")


@pytest.mark.slow
def test_a_fortnight_gives_the_same_regression(analyze, shared):
    log = gzip.decompress((shared / "fleet" / "clock-in-one-release.jsonl.gz").read_bytes())
    lines = list(map(json.loads, log.splitlines()))
    full, without = (analyze([one], "--json")[1] for one in (lines, hashed(lines)))
    assert verdicts_in(without) == verdicts_in(full)
    told = [[(one["started"], one["ended"], one["labels"]) for one in its["regressions"]] for its in (full, without)]
    assert told[0] == told[1] != []


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("time", ["2026-12-01T09:00:01Z", "2026-12-01T09:00:32Z"]),
        ("date", ["Monday", "Wednesday"]),
        ("id", ["a3f9c2e1", "77b0d4aa"]),
        ("counter", ["9", "10"]),
        ("path", ["/tmp/one/two", "/tmp/three"]),
        (None, ["red", "green"]),
    ],
)
def test_it_names_the_line_and_the_kind_of_value(compared, kind, values):
    (finding,) = compared(varying("Desk 4 is open since 08:00, and now has {} at door 5.", values))["findings"]
    assert finding["volatile"] == kind
    assert "line 3 of `system[0]` (text not kept)" in finding["evidence"]


def test_a_digest_that_differs_is_not_called_an_id(compared):
    for name in ("name", "description"):
        tools = [[tool("track") | {name: words}] for words in ("first", "second")]
        (finding,) = compared([call(3, tools=tools[0]), call(4, tools=tools[1])])["findings"]
        assert not re.search(r"\bid\b", finding["summary"] + finding["evidence"])


@pytest.mark.parametrize(
    ("code", "fields"),
    [
        ("empty_text", {"messages": [message("user", " \n")]}),
        ("tool_name", {"tools": [tool("no spaces")]}),
        ("tool_name_conflict", {"tools": [tool("track"), tool("track")]}),
        ("tool_reference_unresolved", {"tool_choice": {"type": "tool", "name": "stamp"}}),
        (
            "tool_result_without_call",
            {"messages": [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}]},
        ),
    ],
)
def test_what_the_api_would_refuse_is_still_found(compared, code, fields):
    assert code in [one["code"] for one in compared([call(1, **fields)])["calls"][0]["errors"]]


@pytest.mark.parametrize("words", [LONG, "def f(x):\n    return x + 12\n" * 200, "小包はどこにありますか。" * 300])
@pytest.mark.parametrize("model", ["claude-opus-5-5", "claude-sonnet-4-5"])
def test_token_estimates_stay_close(analyze, words, model):
    lines = [call(1, model=model, system=[text(words) | MARKER])]
    full, without = (analyze([log], "--json")[1]["calls"][0]["predicted"]["written"] for log in (lines, hashed(lines)))
    assert without == pytest.approx(full, rel=0.07)


@pytest.mark.parametrize("usage", [True, False])
def test_a_new_key_or_none_is_no_change_of_the_prompt(analyze, usage):
    def turn(number):
        counts = written(100 if number > 1 else 5000) | {
            "cache_read_input_tokens": (4800 + 100 * number) * (number > 1)
        }
        return call(number, usage=counts if usage else None) | {"session_id": "s1", "labels": {"app": "post"}}

    turns = list(map(turn, range(1, 10)))
    report = analyze([[*turns[:3], *hashed(turns[3:6]), *hashed(turns[6:], OTHER_KEY)]], "--json")[1]
    assert report["findings"] == []
    assert [one["diverges_at"] for one in report["calls"]] == [None] * 9


def test_a_call_that_another_log_has_in_full_counts_once_and_keeps_its_text(analyze):
    lines = [call(1, usage=written(5000)) | {"request_id": "req_1"}]
    for logs in ([lines, hashed(lines)], [hashed(lines), lines]):
        (only,) = analyze(logs, "--json")[1]["calls"]
        assert only["tools_offered"] == ["track", "weigh"]


def test_no_report_quotes_a_digest(analyze):
    for flags in ([], ["--markdown"], ["--fix", "all"], ["--best-layout"]):
        assert digests_in(analyze([hashed(CLOCK)], *flags)[1]) == []
    assert "text not kept" in analyze([hashed(CLOCK)])[1]


def test_a_fixed_log_of_digests_is_refused(tmp_path, capsys):
    (log := tmp_path / "calls.jsonl").write_bytes(as_bytes(hashed(CLOCK)))
    assert cli.main(["analyze", str(log), "--fix", "all", "--write-fixed", str(tmp_path / "fixed.jsonl")]) == 2
    assert "Text not kept" in capsys.readouterr().err
    assert not (tmp_path / "fixed.jsonl").exists()


def test_an_export_reads_back_as_hashed(dashboard, project, analyze, capsys):
    dashboard.add(hashed(CLOCK))
    exported = [json.loads(native.write(one)) for one in stored_calls(project)]
    assert [one["request"] for one in exported] == [one["request"] for one in hashed(CLOCK)]
    assert analyze([exported], "--json")[1]["calls"][0]["lost"] == ["hashed"]


def test_digests_are_never_edited_sent_or_offered_as_code(dashboard, client, project):
    dashboard.add(hashed(CLOCK))
    refused = client.post(f"/p/default/experiments/draft/{project.calls.latest('pk').pk}/", follow=True)
    assert "This call cannot be edited. Text not kept" in refused.text
    assert not Experiment.objects.exists()

    dashboard.post("experiments/try-fix/", finding="system_changed:system[0]")
    experiment, variant = Experiment.objects.get(), Variant.objects.latest("pk")
    fields = {"conversation": 0, "first": 1, "last": 2}
    refused = client.post(f"/p/default/experiments/{experiment.pk}/live/", fields, follow=True)
    assert "No live run is possible. Text not kept" in refused.text
    assert not Run.objects.filter(live=True).exists()
    home = f"/p/default/experiments/variants/{variant.pk}/"
    assert {client.get(home + name).status_code for name in ("resend.py", "resend.sh")} == {404}
    assert client.get(home + "fixed.jsonl").url == home
    assert "Text not kept" in client.get(home).text


def _everything():
    """Turns with each kind of block, and a change of each kind."""
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "aGVsbG8="}}
    used = {"type": "tool_use", "id": "toolu_1", "name": "track", "input": {"parcel": 7}}
    answer = {"role": "assistant", "content": [{"type": "thinking", "thinking": "So.", "signature": "c2ln"}, used]}
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "Gone."}]}
    messages = [{"role": "user", "content": [image, {"type": "new", "what": "ever"}]}, answer, result, *history(2)[1:]]
    failed = {"status": 400, "response": {"type": "error", "error": {"type": "new_error", "message": "No."}}}
    later = [
        call(4, tools=[tool("weigh"), tool("track")]),
        call(5, tools=[tool("weigh"), tool("track") | {"description": "Other."}]),
        call(6, tools=[tool("weigh")], tool_choice={"type": "tool", "name": "weigh"}),
        call(7, messages=messages, metadata={"user_id": "ann"}, surprise=1) | {"session_id": "s1"},
        call(8, messages=messages) | failed,
    ]
    return hashed([*CLOCK, *later])


def test_a_baseline_of_digests_still_finds_drift(dashboard, client, analyze, tmp_path):
    dashboard.add(hashed(CLOCK))
    review = _review_the_fix(dashboard)
    client.post(f"{review}revisions/1/decide/", {"decision": "approve"})
    (baseline := tmp_path / "baseline.json").write_bytes(client.get(f"{review}revisions/1/baseline.json").content)
    assert digests_in(dashboard.page(f"{review.removeprefix('/p/default/')}revise/")) == []
    drifted = [
        line | {"request": line["request"] | {"tools": [tool("track") | {"description": "New."}, tool("weigh")]}}
        for line in CLOCK
    ]
    status, report = analyze([hashed(drifted)], "--baseline", str(baseline))
    assert status == 1
    assert "tools[0] (text not kept)" in report
    assert digests_in(report + json.dumps(analyze([hashed(drifted)], "--baseline", str(baseline), "--json")[1])) == []


def _review_the_fix(dashboard):
    dashboard.post("experiments/try-fix/", finding="system_changed:system[0]")
    variant = Variant.objects.latest("pk")
    dashboard.post(f"reviews/from-variant/{variant.pk}/", title="No clock", seen=variant.version)
    return Review.objects.get().get_absolute_url()


def test_no_page_shows_a_digest(dashboard, client, run_jobs, project):
    dashboard.add(_everything())
    _review_the_fix(dashboard)
    answers = [dashboard.items("conversations"), dashboard.items("findings")]
    answers += [dashboard.get(f"calls/{one.pk}") | {"request": None, "response": None} for one in project.calls.all()]
    assert digests_in(json.dumps(answers)) == []
    waiting, seen, shown = deque(["/p/default/", "/p/default/conversations/?q=parcel"]), set(), {}
    while waiting:
        if (url := waiting.popleft()) in seen:
            continue
        seen.add(url)
        page = client.get(url, follow=True)
        if "layouts" in url:
            run_jobs()
            page = client.get(url, follow=True)
        assert page.status_code == 200, url
        if page["Content-Type"].startswith(("text/html", "text/csv")):
            shown[url] = page.getvalue().decode()
            links = re.findall(r'(?:href|hx-get|src)="(/p/default/[^"#]*)', shown[url])
            waiting += [link for link in map(html.unescape, links) if "?" not in link or "reviews/" in link]
    assert {url: found for url, page in shown.items() if (found := digests_in(page))} == {}
    everything = " ".join(" ".join(shown.values()).split())
    for words in ("Line 3: [text not kept]", "A time differs", "Equal numbers stand", "have no words to find"):
        assert words in everything
    assert all(any(part in url for url in shown) for part in ("transcript", "blocks/", "layouts/", "share", "variants"))
