"""0.1.0 made the backup from 3 calls: Ada's with the Python SDK, and two sessions of Claude Code with one account."""

import json
from pathlib import Path

from tests.support.visitor import Visitor


def test_its_calls_gain_the_labels_that_they_imply(command, serve):
    assert command("restore", Path(__file__).with_name("unlabelled-0.1.0.backup"), "--key-lost").returncode == 0
    log = command("export").stdout
    assert ": 0 new" in command("ingest", "-", input=log).stdout
    groups = json.loads(command("analyze", "-", "--json", "--by", "user", input=log).stdout)["groups"]
    assert {group["value"]: group["calls"] for group in groups} == {"a1": 2, "ada": 1}

    visitor = Visitor(serve())
    for where, expected in {"user=ada": ["One"], "client=claude-code": ["Q2", "Q3"]}.items():
        page = visitor.get(f"/p/default/conversations/?where={where}").text
        assert [title for title in ("One", "Q2", "Q3") if f">{title}<" in page] == expected
