"""With a hash key no text is left in a line, and the digests give none away."""

import base64
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfWriter

import prefix_capture
from inspector.engine.calls import signed_urls
from inspector.engine.calls.hashed import is_hashed, measures, without_hashed
from inspector.engine.diff import volatile
from inspector.formats.masking import mask
from prefix_capture import Capture, hashing_text, hashing_words
from prefix_capture.hashing import without_text
from tests.capture.conftest import ASK, Log
from tests.support.hashed import KEY, OTHER_KEY, lines_of
from tests.support.stand_in import REPLY, error

SECRET, NUMBER = "Zebrafish", 73519428.5
MARKERS = st.sampled_from([SECRET, f"{SECRET} 14:04", f"https://{SECRET}.test/a?sig={SECRET}", f"é\n{SECRET}_20260101"])
FIELDS = st.sampled_from(sorted((hashing_words.FIELDS | hashing_words.SCHEMA_KEYWORDS) - {"model"}))
TYPES = st.sampled_from(sorted(hashing_words.WORDS))


def planted(leaves):
    def holders(inner):
        fields = st.dictionaries(FIELDS | MARKERS, inner, min_size=1, max_size=4)
        return st.lists(inner, max_size=3) | fields | st.builds(lambda a, b: a | {"type": b}, fields, TYPES)

    return st.recursive(leaves, holders, max_leaves=12)


def block(value, key=KEY):
    line = without_text({"request": {"messages": [{"role": "user", "content": [value]}]}}, key)
    return line["request"]["messages"][0]["content"][0]


def text(words, key=KEY):
    return block({"type": "text", "text": words}, key)["text"]


def strings_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    return (
        [value] if isinstance(value, str) else [s for v in value for s in strings_in(v)] if type(value) is list else []
    )


@settings(max_examples=80)
@given(planted(MARKERS), planted(MARKERS | st.just(NUMBER)))
def test_no_planted_word_or_number_is_left_anywhere(anywhere, in_prompt):
    request = {"messages": [{"content": [in_prompt]}], "system": in_prompt, "metadata": in_prompt}
    tools = [{"name": SECRET, "input_schema": in_prompt, "input_examples": [in_prompt]}, anywhere]
    line = {"request": request | {"tools": tools}, "response": {"content": in_prompt}, "said": [in_prompt]}
    others = {"request": anywhere, "response": anywhere, "title": anywhere, "headers": {"x-note": SECRET}}
    written = json.dumps([without_text(line, KEY), without_text(others, KEY)])
    assert SECRET not in written
    assert str(NUMBER) not in written


def test_every_known_field_hashes_a_word_in_it():
    fields = dict.fromkeys(hashing_words.FIELDS, SECRET)
    line = without_text({"request": fields | {"messages": [fields]}, "response": fields | {"content": [fields]}}, KEY)
    assert line["request"].pop("model") == line["response"].pop("model") == SECRET  # It may name a deployment.
    assert SECRET not in json.dumps(line)


def test_real_calls_keep_only_the_apis_own_words(shared):
    allowed = hashing_words.FIELDS | hashing_words.WORDS | hashing_words.SCHEMA_KEYWORDS | hashing_words.SCHEMA_TYPES
    public = re.compile(r"msg_[\w-]+|[a-z\d-]+-20\d\d-\d\d-\d\d|user_id|")
    lines = [line for path in sorted(shared.glob("recordings/*/*.jsonl")) for line in lines_of(path)]
    assert len(lines) > 1000
    for line in lines:
        bodies = [body for name, body in without_text(line, KEY).items() if name in ("request", "response")]
        left = {without_hashed(one, "").strip() for one in set(strings_in(bodies)) - allowed}
        left -= {body.get("model") for body in bodies if isinstance(body, dict)} | {"x-anthropic-billing-header:"}
        odd = [one for one in left if not (public.fullmatch(one) or hashing_words.BUILT_IN_TYPE.fullmatch(one))]
        assert [one for one in odd if not one.startswith("claude-")] == []
        written = json.dumps(bodies, separators=(",", ":")).encode()
        assert mask(written) == written


def test_a_capture_writes_no_text_and_keeps_its_labels(tmp_path, api):
    log = Log(tmp_path / "calls.jsonl", api, labels={"app": "shop"}, hash_key=KEY)
    ask = ASK | {"system": SECRET, "metadata": {"user_id": SECRET}, "stop_sequences": [SECRET]}
    log.client().messages.create(**ask)
    list(log.client().messages.create(**ask, stream=True))
    api.script(error(400, message=f"Not allowed: {SECRET}"))
    with pytest.raises(Exception, match=SECRET):
        log.client().messages.create(**ask)
    plain, streamed, refused = log.lines()
    assert not re.search(f"{SECRET}|Hello|{re.escape(REPLY)}|{KEY}", log.path.read_text())
    assert plain["response"]["content"] == streamed["response"]["content"]
    assert plain["response"]["usage"]["input_tokens"] > 0
    assert refused["response"]["error"]["type"] == "invalid_request_error"
    assert plain["labels"] == {"app": "shop"}
    assert "test_hashing.py:" in plain["caller"]


@pytest.mark.parametrize("key", ["", None, b"0123456789abcdefgh"])
def test_a_missing_key_is_refused(tmp_path, key):
    with pytest.raises(ValueError, match="secret string"):
        Capture(tmp_path / "calls.jsonl", hash_key=key)


@pytest.mark.parametrize("key", ["hunter2", "a" * 40])
def test_a_key_that_could_be_guessed_gets_a_warning(tmp_path, caplog, key):
    Capture(tmp_path / "calls.jsonl", hash_key=key)

    assert "could be guessed" in caplog.text
    assert key not in caplog.text


@pytest.mark.slow
def test_digests_depend_on_the_key_and_not_on_the_process():
    line = {"request": {"system": "It is 14:04.\nBe brief."}}
    code = f"from prefix_capture.hashing import without_text; print(without_text({line!r}, {KEY!r}))"
    folder = Path(prefix_capture.__file__).parents[1]
    printed = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True, check=True)
    assert printed.stdout.strip() == str(without_text(line, KEY))
    assert without_text(line, KEY)["request"] != without_text(line, OTHER_KEY)["request"]


def test_a_word_or_a_number_has_no_digest_of_its_own():
    words = ["the", "cat", "the", "dog", "the", "7", "cow", "7"]
    in_list = block({"type": "tool_use", "input": {"words": words}})["input"].popitem()[1]
    assert len(set(in_list)) == len(set(text("\n".join(words)).split())) == len(words)
    assert len(set(text("7\n1\n7\n2\n7").split())) == 5
    values = re.findall(r"~(\d+)", text("The order has 7 parts and 7 bolts. The box has 7 sides in all."))
    assert len(set(values)) == 3


@settings(max_examples=60)
@given(st.lists(st.sampled_from([*"ab1:. ,\n\t\0/。é\ud800", "word ", "://h?sig=1", "x" * 90])).map("".join))
def test_any_text_becomes_digests_on_the_same_lines(words):
    for tried in (words, words * 30):
        digests = text(tried)
        assert is_hashed(digests) if tried.strip() else digests == tried
        assert digests.count("\n") == tried.count("\n")
        assert text(tried + "a") != digests


def test_an_edit_of_a_long_unbroken_line_leaves_the_rest_alike():
    words = " ".join(f"w{chr(97 + n * n % 23)}{chr(97 + n % 19)}" for n in range(2000))
    before, after = set(text(words).split()), set(text(f"and then {words}").split())
    assert len(before) > 20
    assert len(before - after) <= 2


def test_key_order_and_the_types_of_values_stay_detectable():
    inputs = [{"a": 5, "b": 6}, {"b": 6, "a": 5}, {"a": "5", "b": 6}]
    first, reordered, quoted = (block({"type": "tool_use", "input": one})["input"] for one in inputs)
    assert first == reordered != quoted
    assert list(first) != list(reordered)


def test_a_resent_history_is_not_hashed_again(monkeypatch):
    history = "".join(f"Sentence {number} of a long history.\n" for number in range(200))
    text(f"It is 14:04 on the clock of the office.\n{history}")
    measured = []
    monkeypatch.setattr(hashing_text, "size_of", lambda sentence: measured.append(sentence) or "1")
    text(f"It is 14:04 on the clock of the office.\n{history}")
    assert measured == []
    text(f"It is 14:05 on the clock of the office.\n{history}")
    assert 0 < len(measured) <= 3


def file_of(data):
    source = {"type": "base64", "data": base64.b64encode(data.getvalue()).decode()}
    return measures(block({"type": "image", "source": source})["source"]["data"]), len(source["data"])


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *((kind, "RGB", {}) for kind in ("PNG", "GIF", "JPEG", "WEBP")),
        ("JPEG", "L", {"progressive": True}),
        ("WEBP", "RGB", {"lossless": True}),
        ("WEBP", "RGBA", {}),
    ],
)
def test_an_image_keeps_its_size(kind, mode, options):
    Image.new(mode, (321, 45)).save(data := io.BytesIO(), kind, **options)
    found, length = file_of(data)
    assert found == {"b": length, "w": 321, "h": 45}


def test_a_pdf_keeps_its_pages_and_a_damaged_file_its_length():
    writer = PdfWriter()
    for _ in range(3):
        writer.add_blank_page(612, 792)
    writer.write(data := io.BytesIO())
    assert file_of(data)[0]["n"] == 3
    assert file_of(io.BytesIO(b"\xff\xd8\xff"))[0] == {"b": 4}


def test_values_and_signatures_are_found_as_the_analysis_finds_them():
    assert hashing_text.KINDS == volatile._KINDS
    assert hashing_text.SIGNING.pattern.encode() == signed_urls._SIGNING.pattern
    assert hashing_text.QUERY.pattern.encode() == signed_urls._QUERY.pattern
