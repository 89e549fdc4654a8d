"""How to show that a fix works."""

from inspector.engine.finished_agents.known import agent_of
from inspector.engine.tasks.miss import ShownMiss
from inspector.engine.tasks.quoting import fenced
from inspector.engine.tasks.sdk import Language

_TEST = """def test_prompt_cache(prompt_cache):  # Installing prefix-inspector provides this fixture.
    run_the_application(prompt_cache.{client})  # Yours, for three calls or more. It never uses the network.
    prompt_cache.check()"""
_CAPTURE = 'Anthropic(middleware=[Capture("after.jsonl")])'
# The fixture sees requests within one moment, and fails on any cut of the history.
_NEED_REAL_TRAFFIC = ("", "hour", "hour_on_shared", "first_alone", "unmark", "trim")


def proof(miss: ShownMiss, pattern: str, language: Language) -> list[str]:
    """Paragraphs."""
    cause, agent = miss.verdict.cause, agent_of(miss.verdict.client)
    uses_python_sdk = language is Language.PYTHON and not agent and not miss.uses_converse
    if uses_python_sdk and pattern not in _NEED_REAL_TRAFFIC:
        client = "async_client" if miss.call.headers.get("user-agent", "").startswith("Async") else "client"
        return [
            "This test should fail before the change, and pass after it.",
            fenced("python", _TEST.format(client=client)),
        ]
    if agent:
        logging = f"Work in {agent.name} as usual, and log a new session as this one was logged."
    elif uses_python_sdk:
        logging = f"Log the changed application's usual traffic, with `{_CAPTURE}` and `Capture` from `prefix_capture`."
    else:
        logging = "Log the changed application's usual traffic, as these calls were logged."
    if pattern == "trim":
        outcome, gate = f"`{cause}` should be left only for the one call after each cut.", ""
    elif agent or not pattern:
        outcome, gate = "This finding should be gone, or rarer.", ""
    else:
        outcome, gate = (
            "This finding should be gone. The command fails if over 5% of the cost was avoidable.",
            " --max-avoidable 5",
        )
    log = "after.jsonl" if uses_python_sdk else "NEW_LOG"
    return [f"{logging} {outcome}", fenced("sh", f"prefix-inspector analyze {log}{gate}")]
