"""Every file in engine/causes is tested here, by its own example."""

import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from inspector.engine import causes, examples
from inspector.engine.misses.cause import all_causes
from inspector.engine.misses.explanation import explain
from tests.api.logs import analysis_of

CHECKOUT = Path(__file__).parents[3]
FILES = [module.name for module in pkgutil.iter_modules(causes.__path__)]
# Stored verdicts and users' scripts hold these.
RELEASED = """model_changed setting_changed tools_changed tools_reordered key_order_changed system_changed
messages_changed history_trimmed thinking_dropped breakpoint_on_changing_block no_breakpoint below_minimum
lookback_exceeded expired ttl_downgraded ttl_mixed concurrent unexplained"""


def verdicts_of(example):
    return analysis_of("\n".join(map(json.dumps, example)).encode()).verdicts


def test_each_file_declares_the_cause_of_its_name():
    assert {name: type(cause).__module__ for name, cause in all_causes().items()} == {
        name: f"{causes.__name__}.{name}" for name in FILES
    }


def test_released_names_stay():
    assert set(RELEASED.split()) <= all_causes().keys()


@pytest.mark.parametrize("name", FILES)
def test_the_example_shows_its_cause(name):
    *earlier, last = verdicts_of(all_causes()[name].example())
    assert last.cause == name
    assert {verdict.cause for verdict in earlier} <= {None, name}
    assert all(sentence.endswith(".") for sentence in explain(last))


def test_the_conversation_that_examples_start_from_is_healthy():
    assert [verdict.cause for verdict in verdicts_of(map(examples.call, range(1, 6)))] == [None] * 5


@pytest.mark.slow
def test_an_example_can_be_printed_as_a_log():
    log = subprocess.check_output([sys.executable, "-m", "tests.engine.causes.example", "expired"], cwd=CHECKOUT)
    assert analysis_of(log).verdicts[-1].cause == "expired"


@pytest.mark.slow
def test_the_cause_in_the_manual_works_as_one_new_file(tmp_path):
    manual = (CHECKOUT / "docs/architecture.md").read_text(encoding="utf-8")
    source = manual.partition("## Adding a cause")[2].split("```")[1].removeprefix("python")
    (tmp_path / "region_changed.py").write_text(source, encoding="utf-8")
    script = f"""
from inspector.engine import causes
causes.__path__.append({str(tmp_path)!r})
from {__name__} import test_the_example_shows_its_cause as check
check("region_changed")
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=CHECKOUT)
