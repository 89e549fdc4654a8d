import json
import re

from inspector.engine.reports.selected import Selected
from inspector.engine.tasks.task import task
from tests.api.logs import analysis_of


def as_log(lines):
    return "\n".join(map(json.dumps, lines)).encode()


def task_of(lines):
    """Of the dearest finding in these lines of a native log."""
    analysis = analysis_of(as_log(lines))
    return task(Selected(analysis).findings[0], analysis.call)


def facts(markdown, name):
    return [json.loads(value) for value in re.findall(f"^{name}: (.*)$", markdown, re.MULTILINE)]


def after(markdown):
    return re.search(r"After:\n\n```\w+\n(.*?)```", markdown, re.DOTALL)[1]
