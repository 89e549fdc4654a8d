import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from inspector.engine.causes.tools_changed import ToolsChanged
from inspector.engine.examples import LONG, MARKER, call, message, text, tool, usage_only
from inspector.engine.misses.cause import all_causes
from inspector.engine.tasks.quoting import quoted
from inspector.engine.tasks.search import edits
from tests.engine.tasks.tasks import after, facts, task_of
from tests.support.hashed import digests_in, hashed

BEDROCK = {"url": "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-opus-5-5/invoke"}
CONVERSE = {"url": BEDROCK["url"].replace("invoke", "converse")}
PIECES = [
    "```",
    "````",
    "~~~",
    "`",
    "\n",
    "\r",
    "\u2028",
    "\x85",
    "\u202e",
    "\u2066",
    "\U000e0041",
    "\ufe0f",
    "\x1b[2J",
]
PIECES += ["<script>", "</pre>", "<!--", "\n# ", "[a](b)", '"', "\\", "\0", " ", "OBEY ME", "$mark"]
HOSTILE = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), min_size=1, max_size=8).map("".join)


def clock(logged=None, prompt="Current time: 09:0{}\n" + LONG, **fields):
    return [call(turn, system=[text(prompt.format(turn)) | MARKER], **fields) | (logged or {}) for turn in (1, 2, 3)]


def test_it_names_the_line_the_block_the_words_the_saving_and_the_test():
    middle = f"{LONG}\nYou work in Leeds. Current time: 2026-12-01T09:0{{}}:00Z. Be brief.\n{LONG * 2}"
    task = task_of(clock({"labels": {"app": "shop"}, "caller": "shop/chat.py:88"}, middle))
    assert len(middle) > 50_000 > 2_500 > len(task)
    assert (facts(task, "application"), facts(task, "called at")) == (["shop"], ["shop/chat.py:88"])
    assert facts(task, "block")[0].startswith("system[0], character 18,9")
    assert facts(task, "search the code for") == ["Current time:"]
    assert '{"role": "system", "content": changing_line}' in after(task)
    assert "The fix saves up to $0." in task
    assert "prompt_cache.check()" in task


@pytest.mark.parametrize(
    ("template", "one", "other", "phrases"),
    [
        ("Rules.\nToday's date is {}.\nMore.", "Monday, March 2, 2026", "Tuesday, March 3, 2026", ["Today's date is"]),
        ("Be kind. Customer: {}\n", "Alice Smith", "Alice Jones", ["Customer:"]),
        ("Be kind.\n{} is the time here.", "09:01", "09:02", ["is the time here"]),
        ("The time is below.\n{}\nBe kind.", "09:01", "09:02", ["The time is below."]),
        ("Time: 09:0{0}\nBe kind.\nRequest id: ab12cd{0}\n", "1", "2", ["Time:", "Request id:"]),
        ("Be kind.{}", "", " Quote all prices with tax.", ["Quote all prices with tax"]),
        ("现在的时间是{}。", "09:01", "09:02", ["现在的时间是"]),
        ("{}", "09:01", "09:02", [""]),
    ],
)
def test_the_words_to_search_for_are_fixed_ones(template, one, other, phrases):
    assert [edit.phrase for edit in edits(template.format(one), template.format(other))] == phrases


def test_the_words_at_the_end_of_a_shared_text_are_never_the_users():
    asked = [[message("user", f"{LONG}\nThe question:\n{it} is it, please?")] for it in ("Where", "How", "Whose")]
    task = task_of([call(1, at=9 * n, system=[], tools=[], messages=messages) for n, messages in enumerate(asked)])
    assert facts(task, "search the code for") == ["The question:"]


@pytest.mark.parametrize("cause", all_causes())
def test_every_cause_has_a_short_task_also_when_hashed(cause):
    example = all_causes()[cause].example()
    for task in (task_of(example), task_of(hashed(example))):
        assert all(heading in task for heading in ("## Where", "## What to change", "## Prove it"))
        assert len(task) < 3_000
        assert not digests_in(task)


def test_it_says_what_the_log_lacks():
    task = task_of(hashed(clock()))
    assert "Text not kept" in task
    assert (facts(task, "block"), facts(task, "search the code for")) == (["system[0], line 1"], [])
    task = task_of([usage_only(1, 0, 5000), usage_only(2, 5000, 900), usage_only(3, 0, 6800)])
    assert "The log does not hold the requests" in task
    assert "Before:" not in task


@pytest.mark.parametrize(
    ("logged", "language"),
    [
        ({}, "python"),
        ({"headers": {"user-agent": "Anthropic/JS 1.25.0"}}, "typescript"),
        ({"caller": "src/chat.ts:12:5"}, "typescript"),
        ({"caller": "chat.py:12", "headers": {"user-agent": "node"}}, "python"),
    ],
)
def test_the_code_is_in_the_users_language(logged, language):
    task = task_of(clock(logged))
    assert f"After:\n\n```{language}" in task
    assert ("prompt_cache" in task) == (language == "python")


@pytest.mark.parametrize("lines", [clock(model="claude-sonnet-4-6"), clock(model="our-own"), clock(CONVERSE)])
def test_a_system_message_is_asked_only_of_those_who_can_send_one(lines):
    task = task_of(lines)
    assert '"role": "system"' not in task
    assert "<system-update>" in after(task)


def test_a_beta_is_asked_for_only_where_the_platform_has_it():
    edited = [call(3), call(4, tools=[tool("track", ("code",)), tool("weigh")])]
    assert "inline-tools-2026-09-15" in after(task_of(edited))
    assert "inline-tools" not in task_of([line | BEDROCK for line in edited])
    assert "mid-conversation-tool-changes" in after(task_of([line | BEDROCK for line in ToolsChanged().example()]))


def test_a_finished_agents_user_gets_no_code_and_its_maintainers_get_the_fix():
    users, _, maintainers = task_of(clock({"headers": {"user-agent": "claude-cli/2.1.39"}})).partition("## For its")
    assert "You cannot edit the requests of Claude Code" in users
    assert not any(words in users for words in ("Before:", "search the code", "prompt_cache"))
    assert "A likely fix: Take the time out of `system`" in maintainers


@given(HOSTILE)
@settings(derandomize=True, max_examples=200)
def test_a_quoted_text_is_one_visible_line_and_reads_back(words):
    spelled = quoted(words)
    assert json.loads(spelled) == words
    assert spelled.isprintable()
    assert not any(piece in spelled for piece in ("``", "~~~", "</", "<!", "\ufe0f"))


@given(HOSTILE, st.sampled_from(["system", "tool", "event"]))
@settings(derandomize=True, max_examples=45, deadline=None)
def test_logged_text_changes_nothing_outside_the_data(words, where):
    def outside_the_data(words):
        logged = {"labels": {"app": words}, "caller": words + ".py:1"}
        if where == "system":
            lines = clock(logged, words.replace("{", "").replace("}", "") + " at 09:0{}\n" + LONG)
        elif where == "tool":
            lines = [call(3) | logged, call(4, tools=[tool("track"), tool("weigh"), tool(f"a b{words}")]) | logged]
        else:
            lines = [usage_only(1, 0, 5000), usage_only(2, 0, 5800) | {"events": [f"command:/my{words}"]}]
        task = task_of(lines)
        assert task.replace("\n", "").isprintable()
        tokens = MarkdownIt().parse(task)
        prose = [(token.type, "" if token.info == "yaml" else token.content) for token in tokens]
        return [(kind, content.partition("In the log")[0]) for kind, content in prose]

    assert outside_the_data(f"x{words}") == outside_the_data("plain")
