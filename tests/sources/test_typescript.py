"""examples/capture.ts and its use in docs/sending.md, compiled and run with the real SDK."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from inspector.conversations.storage.store import Store
from inspector.projects.tokens import recording_secret
from tests.sources.calls import KEY, rows
from tests.support import stand_in as answers
from tests.support.processes import CHECKOUT
from tests.support.services import find_program, spare_port
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

PACKAGES = ("@anthropic-ai/sdk@1", "typescript@5", "@types/node@20")
TEXT = [{"type": "text", "text": answers.REPLY}]
GIVEN = [TEXT, "/v1/messages", answers.REPLY, TEXT, 400, "broken", "message_start"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    node, npm, folder = find_program("node"), find_program("npm"), tmp_path_factory.mktemp("typescript")
    [usage] = re.findall(r"```ts\n(.*?)```", (CHECKOUT / "docs/sending.md").read_text(), re.DOTALL)
    usage = usage.replace('"http://127.0.0.1:8000", "pi_record_…"', "process.argv[2], process.argv[3]")
    (folder / "capture.ts").write_text((CHECKOUT / "examples/capture.ts").read_text())
    (folder / "shop.ts").write_text(usage + Path(__file__).with_name("shop.ts").read_text())
    (folder / "package.json").write_text('{"type": "module"}')
    install = [npm, "install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", *PACKAGES]
    installed = subprocess.run(install, cwd=folder, capture_output=True, text=True, timeout=300)
    if installed.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"npm cannot install the SDK: {installed.stderr}")
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--lib", "es2022"]
    subprocess.run([node, "node_modules/typescript/bin/tsc", *options, "shop.ts"], cwd=folder, check=True)
    return folder


@pytest.fixture
def run_shop(folder, stand_in):
    def run(server, token):
        normal, overloaded = answers.reply(), answers.error(529, retry_after=0.01)
        stand_in.script(normal, normal, overloaded, normal, answers.error(400), answers.cut(3), answers.pause())
        env = {"PATH": os.environ["PATH"], "ANTHROPIC_BASE_URL": stand_in.url, "ANTHROPIC_API_KEY": KEY}
        assert stand_in.url.startswith("http://127.0.0.1:")
        command = [find_program("node"), "shop.js", server, token]
        return json.loads(subprocess.check_output(command, cwd=folder, env=env, timeout=60))

    return run


def test_every_attempt_reaches_the_server_as_it_was_made(run_shop, same_database, serve, project, stand_in):
    assert run_shop(serve().url, recording_secret(project)) == GIVEN
    wait_until(lambda: project.calls.filter(analysed=True).count() == 8, "the calls")
    store = Store(project)
    calls = sorted((call for _, call in store.calls(store.all_ids())), key=lambda call: call.started)
    assert [call.request.to_json() for call in calls[:7]] == [one.json for one in stand_in.received[:7]]
    assert [call.status for call in calls] == [200, 200, 529, 200, 400, 200, 200, 200]
    assert [call.cut_short for call in calls] == [False] * 5 + [True, True, False]
    assert (calls[1].reply["content"], calls[1].usage.output) == (TEXT, calls[0].usage.output)
    assert (calls[7].betas, rows(project)) == ({"mcp-client-2025-11-20"}, {"shop": 8})


def test_no_credential_is_sent_and_what_is_refused_counts_as_dropped(run_shop):
    with answers.StandIn() as server:
        server.script(answers.error(429), *[answers.raw(202)] * 7)
        assert run_shop(server.url, "token") == GIVEN
    sent = "".join(f"{one.headers}{one.body}" for one in server.received)
    assert ("mcp_servers" in sent, "mcp-secret" in sent, KEY in sent) == (True, False, False)
    assert sum(int(one.headers["X-Prefix-Dropped"]) for one in server.received) == 1


def test_calls_go_on_while_the_server_is_down_or_hangs(run_shop):
    assert run_shop(f"http://127.0.0.1:{spare_port()}", "token") == GIVEN
    with answers.StandIn() as server:
        server.script(*[answers.hang()] * 8)
        assert run_shop(server.url, "token") == GIVEN
