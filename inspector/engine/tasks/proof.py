"""How to show that a fix works."""

from inspector.engine.finished_agents.known import agent_of
from inspector.engine.tasks.miss import ShownMiss
from inspector.engine.tasks.quoting import fenced
from inspector.engine.tasks.sdk import Language
from inspector.engine.verdict import How

_TEST = """def test_prompt_cache(prompt_cache):  # Installing prefix-inspector provides this fixture.
    run_the_application(prompt_cache.{client})  # This client never uses the network.
    prompt_cache.check()"""
_CAPTURE = '`middleware=[prefix_capture.Capture("after.jsonl")]` (from the prefix-capture package) on its client'
_GATE = "The command fails if over 5% of the cost was avoidable."
# A test's few calls fall within one moment, and the fixture fails on any cut of the history.
_NEED_REAL_TRAFFIC = ("", "hour", "hour_on_shared", "first_alone", "unmark", "trim")


def proof(miss: ShownMiss, pattern: str, language: Language) -> list[str]:
    """Paragraphs."""
    agent, change = agent_of(miss.verdict.client), miss.verdict.blamed_change
    uses_python_sdk = language is Language.PYTHON and not agent and not miss.uses_converse
    is_date = change and change.how is How.VOLATILE and change.subject == "date"
    if uses_python_sdk and pattern not in _NEED_REAL_TRAFFIC and not is_date:
        return _by_test(miss)
    if agent:
        logging = f"Work in {agent.name} as usual, and log a new session as this one was logged."
    else:
        means = f"with {_CAPTURE}" if uses_python_sdk else "as these calls were logged"
        logging = f"Log the changed application's usual traffic, {means}."
    command = f"prefix-inspector analyze {'after.jsonl' if uses_python_sdk else 'NEW_LOG'}"
    if pattern == "trim":
        return [f"{logging} Only the first call after each cut should still miss.", fenced("sh", command)]
    if not pattern:
        return [f"{logging} This finding should be gone, or rarer.", fenced("sh", command)]
    return [f"{logging} This finding should be gone. {_GATE}", fenced("sh", f"{command} --max-avoidable 5")]


def _by_test(miss: ShownMiss) -> list[str]:
    is_async = miss.call.headers.get("user-agent", "").startswith("Async")
    calls = "three turns of a conversation" if miss.verdict.follows else "three separate conversations"
    return [
        f"Have this test run {calls}, with inputs of their real length that differ as they do in use. "
        "It should fail before the change, and pass after it.",
        fenced("python", _TEST.format(client="async_client" if is_async else "client")),
    ]
