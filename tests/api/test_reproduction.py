import base64
import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfWriter

from inspector.engine import examples
from inspector.engine.misses.cause import all_causes
from inspector.engine.reports.redact_text import TextRedactor
from inspector.engine.tokens.media import image_size, read_pdf
from inspector.formats import native
from tests.api.logs import analysis_of
from tests.api.reproducing import reproduced
from tests.support.small_demo import small_log

REDACTOR = TextRedactor()


def exported(analysis, verdict, hidden):
    reproduction = reproduced(analysis, verdict)
    return b"".join(map(native.write, (reproduction.redacted() if hidden else reproduction).calls))


def of_lines(lines):
    return analysis_of("\n".join(map(json.dumps, lines)).encode())


def assert_every_miss_returns(analysis, hidden, most_calls=2):
    """Gives the causes that were tried."""
    missed = [verdict for verdict in analysis.verdicts if verdict.cause]
    for verdict in missed:
        again = analysis_of(exported(analysis, verdict, hidden)).verdicts
        if verdict.by_hindsight and all(one.by > verdict.order for one in verdict.revised):
            # Only later calls show its cause. They are left out, and the page says that the log falls short.
            assert reproduced(analysis, verdict).is_faithful == (again[-1].cause == verdict.cause)
            continue
        assert (again[-1].cause, again[-1].diverges_at) == (verdict.cause, verdict.diverges_at)
        assert 2 <= len(again) <= most_calls
        assert again[-1].observed == verdict.observed
    return {verdict.cause for verdict in missed}


@pytest.mark.parametrize("hidden", [False, True])
class TestImportingItGivesTheSameCause:
    @pytest.mark.parametrize("cause", all_causes())
    def test_for_every_cause(self, cause, hidden):
        example = all_causes()[cause].example()
        assert assert_every_miss_returns(of_lines(example), hidden, len(example)) == {cause}

    def test_in_the_demo(self, hidden):
        assert len(assert_every_miss_returns(analysis_of(small_log()), hidden)) > 2

    def test_in_the_shared_cases(self, shared, hidden):
        logs = sorted((shared / "cases").glob("*.jsonl"))
        tried = set().union(*(assert_every_miss_returns(analysis_of(log.read_bytes()), hidden) for log in logs))
        cases = json.loads((shared / "cases/expected.json").read_text()).values()
        assert tried >= {call.get("cause") for case in cases for call in case["calls"]} - {None}

    def test_in_a_real_log(self, shared, hidden):
        name = "real-claude-code-1.0.6.jsonl.gz"
        analysis = analysis_of((shared / "logs/claude-trace" / name).read_bytes(), name)
        [verdict] = [one for one in analysis.verdicts if analysis.call(one.call).source.line == 35]
        again = analysis_of(exported(analysis, verdict, hidden)).verdicts
        assert verdict.cause
        assert (len(again), again[-1].cause, again[-1].place) == (2, verdict.cause, verdict.place)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2026-12-01T09:00:41Z", "2026-12-01T09:01:07Z"),
        ("9:59 AM", "10:01 AM"),
        ("1796115641", "1796115667"),
        ("Monday, December 7th", "Tuesday, December 8th"),
        ("30 Nov", "1 Dec"),
        ("/home/quentin/shop", "/home/philippa/shop"),
        ("run=beef", "run=face"),
        ("7f3a2c-user", "9b1d44-user"),
        ("9", "10"),
    ],
)
def test_a_volatile_value_keeps_its_kind_and_not_its_text(before, after):
    systems = ([examples.text(f"Now: {value}. {examples.LONG}") | examples.MARKER] for value in (before, after))
    analysis = of_lines(examples.call(turn, system=system) for turn, system in enumerate(systems, 3))
    verdict = analysis.verdicts[-1]
    change = analysis_of(exported(analysis, verdict, hidden=True)).verdicts[-1].change
    assert (change.how, change.subject) == ("volatile", verdict.change.subject)
    assert (len(change.before), len(change.after)) == (len(verdict.change.before), len(verdict.change.after))
    assert change.before != verdict.change.before


def encoded(write):
    file = io.BytesIO()
    write(file)
    return base64.b64encode(file.getvalue()).decode()


def test_nothing_private_survives_hiding():
    word, number = "quokkas", 48151623
    pdf = PdfWriter()
    pdf.add_blank_page(100, 100), pdf.add_blank_page(100, 100), pdf.add_metadata({"/Title": word})
    image = encoded(lambda file: Image.effect_noise((300, 200), 50).save(file, "JPEG"))
    own = {word: word, "type": word, "model": word, "max_tokens": number, "list": [number, number + 0.5, word]}
    content = [
        {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": image}},
        {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": encoded(pdf.write)}},
        {"type": "image", "source": {"type": "url", "url": f"https://{word}.example/a.png"}},
        {"type": "document", "title": word, "source": {"type": "text", "data": f"/srv/{word}/a 机密文件 Пароль"}},
        {"type": "thinking", "thinking": word, "signature": word * 9},
        {"type": "redacted_thinking", "data": word * 9},
        {"type": "tool_use", "id": f"toolu_{word}", "name": word, "input": own},
        {"type": "tool_result", "tool_use_id": f"toolu_{word}", "content": word},
        {"type": "next_years_block", word: own},
    ]
    schema = {"type": "object", "properties": {word: {"enum": [word, number]}, "type": {"default": own}}, word: own}
    request = {
        "model": f"arn:aws:bedrock:us-east-1:{number}:inference-profile/us.anthropic.claude-opus-5-5",
        "metadata": {"user_id": f"user_{word}_session_{word}"} | own,
        "stop_sequences": [word],
        "mcp_servers": [{"type": "url", "name": word, "url": f"https://{word}.example"}],
        "tools": [{"name": word, "description": word, "input_schema": schema}, {"configs": {word: {"enabled": True}}}],
        "messages": [{"role": "user", "content": content}],
        word: own,
    }
    response = {"id": f"msg_{word}", "content": content, "stop_sequence": word, "usage": {"input_tokens": 9}}
    labels = dict.fromkeys(("session_id", "agent_id", "scope", "logged_model"), word)
    line = {"url": f"https://{word}.example/v1/messages", "headers": {"user-agent": word}, "request_id": "req_1"}
    analysis = of_lines([line | labels | {"request": request, "response": response}])

    log = exported(analysis, analysis.verdicts[0], hidden=True)

    assert re.findall(f"{word}|{number}|机密|Пароль|{re.escape(image[900:940])}", log.decode()) == []
    [call], [original] = analysis_of(log).calls, analysis.calls
    assert (call.request_id, call.model.id, call.platform) == ("req_1", original.model.id, original.platform)
    blocks = call.request.to_json()["messages"][0]["content"]
    picture, document = (block["source"]["data"] for block in blocks[:2])
    assert (image_size(picture), len(picture), read_pdf(document).pages) == ((300, 200), len(image), 2)
    assert word.encode() not in base64.b64decode(document)
    assert blocks[6]["id"] == blocks[7]["tool_use_id"]


@given(st.text(), st.text("abcXYZ019 .", max_size=30), st.text("abcXYZ019 .", max_size=30))
def test_redacting_keeps_size_equality_and_the_common_start(start, one, other):
    hidden = [REDACTOR.text(start + end) for end in (one, other)]
    assert len(hidden[0].encode()) == len((start + one).encode())
    assert hidden[0][: len(start)] == hidden[1][: len(start)]
    assert (hidden[0] == hidden[1]) == (one == other)


def test_a_word_is_spelled_differently_in_each_place_and_each_export():
    text = " ".join(f"{number} the parcel" for number in range(50))
    assert len(set(REDACTOR.text(text).split()[2::3])) > 40
    assert TextRedactor().text(text) != REDACTOR.text(text)


def test_a_finding_downloads_hidden_unless_the_text_is_asked_for(add_log, client, project, other_project, get):
    add_log(all_causes()["system_changed"].example())
    url = f"/p/default/calls/{project.calls.latest('pk').pk}/"
    assert f"{url}share/" in client.get("/p/default/").text
    assert client.get(f"{url}share/").text.count("gives the same cause") == 2
    assert b"parcels" in client.get(f"{url}reproduction.jsonl?text=shown").content
    hidden = client.get(f"{url}reproduction.jsonl").content
    assert b"parcels" not in hidden
    add_log(hidden, into=other_project)
    assert [finding["key"].partition("/")[0] for finding in get("findings", other_project).json()["items"]] == [
        "system_changed:system[0]"
    ]
