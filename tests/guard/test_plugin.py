import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TESTS = """
import time
import pytest
from tests.guard.apps import POLICY, chat

@pytest.fixture
def checked_client(prompt_cache):
    yield prompt_cache.client
    prompt_cache.check()

def test_it({fixture}):
    {body}
"""


@pytest.fixture
def run(pytester):
    def run(body, fixture="prompt_cache"):
        pytester.makepyfile(TESTS.format(body=body, fixture=fixture))
        return pytester.runpytest_inprocess("-p", "inspector.guard.plugin")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        yield run


def test_a_failure_reads_like_a_finding_and_has_no_traceback(run):
    result = run("chat(prompt_cache.client, f'{POLICY}Sent at {time.time()}'); prompt_cache.check()")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["1. The system prompt holds the current time.*", "*apps.py:*", "*Sent at*", "*Fix:*"])
    result.stdout.no_fnmatch_line("*inspector/guard*")


@pytest.mark.parametrize(
    ("body", "outcomes"),
    [
        ("chat(prompt_cache.client); prompt_cache.check()", {"passed": 1, "warnings": 0}),
        ("chat(prompt_cache.client, 'Be brief.'); prompt_cache.check()", {"passed": 1, "warnings": 1}),
        ("chat(prompt_cache.client)", {"passed": 1, "errors": 1}),
        ("chat(prompt_cache.client); prompt_cache.check(); chat(prompt_cache.client)", {"passed": 1, "errors": 1}),
        ("chat(prompt_cache.client); assert False", {"failed": 1}),
        ("chat(prompt_cache.client); pytest.skip()", {"skipped": 1}),
    ],
)
def test_calls_that_go_unchecked_are_an_error_unless_the_test_ended_early(run, body, outcomes):
    run(body).assert_outcomes(**outcomes)


def test_another_fixture_may_do_the_check(run):
    run("chat(checked_client)", "checked_client").assert_outcomes(passed=1)


@pytest.mark.slow
def test_the_plugin_imports_nothing_until_it_is_used_and_never_a_framework():
    code = (
        "import sys, inspector.guard.plugin\n"
        "assert not {'anthropic', 'httpx2', 'inspector.engine'} & set(sys.modules)\n"
        "from inspector.guard.fixture import PromptCache\n"
        "from tests.guard.apps import chat\n"
        "guard = PromptCache(); chat(guard.client); guard.check()\n"
        "assert not {'django', 'celery'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
