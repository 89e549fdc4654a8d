"""The applications on which tasks are tried must be broken as they claim, and the score must be able to tell."""

import pytest

from benchmarks import tasks
from benchmarks.tasks_traffic import TRIALS
from inspector.analyze.fixing import apply_named
from inspector.engine.fixing import offer
from inspector.engine.fixing.fix import all_fixers
from inspector.engine.reports.selected import Selected


def test_each_kind_of_fix_has_an_application():
    assert {trial.fix for trial in TRIALS.values()} == all_fixers().keys()
    assert {path.stem for path in tasks.APPLICATIONS.glob("*.py")} == TRIALS.keys()


@pytest.mark.parametrize("name", TRIALS)
def test_an_application_needs_its_fix_and_fails_unchanged(name, tmp_path):
    folder = tasks.lay_out(name, tmp_path / name)
    broken = tasks.run(name, folder)
    # No finding offers a layout: the search for one does.
    is_layout = TRIALS[name].fix == "layout"
    fix = apply_named(["layout"], broken).fixes[0] if is_layout else offer(Selected(broken).findings[0].dearest).fix
    assert fix.kind == TRIALS[name].fix
    assert "does not cost enough less" in tasks.score(name, folder, broken).faults


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ('"ephemeral"', '"ephemeral", "ttl": "1h"', None),
        ('cache_control={"type": "ephemeral"', 'cache_control={"type": "ephemeral", "ttl": "1h"', "is not valid"),
        ("messages=self.history", "messages=self.history[-1:]", "call 2 no longer says"),
        ("claude-opus-5-5", "claude-haiku-5-5", "call 1 has model"),
    ],
)
def test_the_score_passes_a_fix_and_no_other_way_to_pay_less(tmp_path, old, new, fault):
    application = tasks.lay_out("mailroom", tmp_path / "mailroom") / "app.py"
    broken = tasks.run("mailroom", application.parent)
    application.write_text(application.read_text().replace(old, new))
    faults = tasks.score("mailroom", application.parent, broken).faults
    assert any(one.startswith(fault) for one in faults) if fault else not faults
