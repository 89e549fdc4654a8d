"""Write the parts of the manual that the code declares: python -m tests.manual.generate"""

import argparse
import re
import textwrap
from pathlib import Path

import django
from django.conf import settings
from django.core.management import BaseCommand, ManagementUtility

from inspector import cli
from inspector.analyze.command import _parser as analyze_parser
from inspector.engine.fixing.fix import all_fixers
from inspector.engine.misses.cause import all_causes

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def causes():
    for name, cause in sorted(all_causes().items()):
        yield f"\n### {name}\n"
        yield _wrapped(cause.wording.summary) + "\n"
        yield _wrapped(f"- **Example:** {cause.for_example}")
        yield _wrapped(f"- **Fix:** {cause.wording.advice}")
    yield ""


def fixes():
    for name, fixer in all_fixers().items():
        mends = ", ".join(f"[{cause}](causes.md#{cause})" for cause in fixer.mends)
        sentences = [f"{fixer.title}.", mends and f"For {mends}.", fixer.only_by_name]
        yield _wrapped(f"- `{name}`: {' '.join(filter(None, sentences))}")


def commands():
    djangos = {action.dest for action in BaseCommand().create_parser("", "")._actions}
    for name, summary in cli.COMMANDS.items():
        own = [action for action in _parser_of(name)._actions if action.dest not in djangos]
        positional = [action for action in own if not action.option_strings]
        yield _wrapped(f"- **`{' '.join([name, *map(_spelled, positional)])}`**: {summary}")
        for action in own:
            if action.option_strings and action.help != argparse.SUPPRESS:
                yield _wrapped(f"  - `{_spelled(action)}`: {action.help}", indent=4)


def _parser_of(name):
    if name == "analyze":
        return analyze_parser()
    return ManagementUtility([cli.PROGRAM]).fetch_command(name).create_parser(cli.PROGRAM, name)


def _spelled(action):
    value = "|".join(action.choices) if action.choices else action.metavar or action.dest.upper()
    words = [*action.option_strings[:1], *[value] * (action.nargs != 0)]
    return " ".join(words) + "..." * (action.nargs == "+")


def _wrapped(line, indent=2):
    hanging = " " * indent * line.lstrip().startswith("-")
    return textwrap.fill(line, 120, subsequent_indent=hanging, break_long_words=False, break_on_hyphens=False)


def regenerated(text):
    parts = {"causes": causes, "fixes": fixes, "commands": commands}
    return _GENERATED.sub(lambda found: found[1] + "\n".join(parts[found[2]]()) + "\n" + found[3], text)


if __name__ == "__main__":
    from tests import settings as test_settings

    settings.configure(**{name: value for name, value in vars(test_settings).items() if name.isupper()})
    django.setup()
    for page in PAGES:
        page.write_text(regenerated(page.read_text(encoding="utf-8")), encoding="utf-8")
