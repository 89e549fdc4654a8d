"""Every file in engine/fixes is tested here, by its own example."""

import json
import pkgutil

import msgspec
import pytest

from inspector.engine import fixes
from inspector.engine.fixing import Fix, apply_fix, code_change, describe, fix_all, offer, saving
from inspector.engine.fixing.applying import Stage
from inspector.engine.fixing.fix import all_fixers
from inspector.engine.misses.cause import all_causes
from inspector.engine.policies.options import best_layouts
from tests.api.logs import analysis_of
from tests.engine.fixes.traffic import errors

FILES = [module.name for module in pkgutil.iter_modules(fixes.__path__)]


def example_of(name):
    return analysis_of("\n".join(map(json.dumps, all_fixers()[name].example())).encode())


def test_each_file_declares_the_fix_of_its_name():
    assert {name: type(fixer).__module__ for name, fixer in all_fixers().items()} == {
        name: f"{fixes.__name__}.{name}" for name in FILES
    }


def test_released_names_stay_and_no_other_is_taken():
    assert {"system", "tools", "order", "effort", "breakpoints", "ttl", "trim", "layout"} <= all_fixers().keys()
    with pytest.raises(msgspec.ValidationError, match="no fix 'magic'"):
        msgspec.convert({"kind": "magic"}, Fix)


@pytest.mark.parametrize("name", FILES)
def test_the_example_gets_cheaper_stays_valid_and_is_done_at_once(name):
    analysis = example_of(name)
    fix = best_layouts(Stage.of(analysis)).fixes[0] if name == "layout" else Fix(name)
    fixed = analysis.simulate(apply_fix(fix, analysis).calls)
    assert saving(analysis, fixed).saved > 0
    assert errors(fixed) == set()
    assert apply_fix(fix, fixed).changed == 0
    assert describe(fix)
    assert code_change(fix).endswith(".")


@pytest.mark.parametrize("name", [name for name, fixer in all_fixers().items() if fixer.mends])
def test_the_example_is_offered_its_fix(name):
    analysis, fixer = example_of(name), all_fixers()[name]
    assert set(fixer.mends) <= all_causes().keys()
    assert offer(analysis.verdicts[-1]).fix.kind == name
    assert [fix.kind for fix in fix_all(analysis)[0]] == ([] if fixer.only_by_name else [name])
