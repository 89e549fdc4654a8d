"""Real programs that fork, and that end without flushing."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import prefix_capture
from tests.support.stand_in import StandIn, hang, pause, raw

pytestmark = pytest.mark.slow

OPENING = """
import atexit, multiprocessing, os, sys
import anthropic, httpx2
from prefix_capture import Capture

capture = Capture(sys.argv[2])

def ask(text, **more):
    http = httpx2.Client(verify=False)  # Quick to make, and shared with no other process.
    client = anthropic.Anthropic(api_key="dummy", base_url=sys.argv[1], http_client=http, middleware=[capture])
    messages = [{"role": "user", "content": str(text)}]
    return client.messages.create(model="claude-opus-5-5", max_tokens=9, messages=messages, **more)

def ask_long(text):
    ask(text, system="x" * 300_000)

if __name__ == "__main__":
"""


@pytest.fixture
def run(tmp_path, api):
    def run(code, to="calls.jsonl"):
        (tmp_path / "shop.py").write_text(OPENING + textwrap.indent(textwrap.dedent(code), "    "))
        environment = {"PYTHONPATH": str(Path(prefix_capture.__file__).parents[1])}
        command = [sys.executable, "shop.py", api.url, to]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120, check=True
        )

    return run


def asked(folder):
    lines = map(json.loads, (folder / "calls.jsonl").read_bytes().splitlines())
    return sorted(line["request"]["messages"][0]["content"] for line in lines)


def test_what_is_pending_is_written_at_the_end(run, api, tmp_path):
    api.script(pause())
    ended = run("""
        atexit.register(ask, "in an exit handler")
        stream = ask("open", stream=True)
        next(stream)
        ask("last")
        assert not [name for name in sys.modules if name.startswith("inspector")]
    """)
    assert (asked(tmp_path), ended.stderr) == (["in an exit handler", "last", "open"], "")


def test_a_forked_child_writes_its_own_calls_and_none_of_its_parents(run, api, tmp_path):
    api.script(pause())
    run("""
        stream = ask("open", stream=True)
        next(stream)
        for number in range(4):
            ask_long(f"parent {number}")
            if not os.fork():
                ask(f"child {number}")
                sys.exit()
        for _ in range(4):
            assert os.wait()[1] == 0
    """)
    assert asked(tmp_path) == sorted(["open", *(f"{who} {n}" for who in ("parent", "child") for n in range(4))])


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_the_workers_of_a_pool_share_one_file(run, tmp_path, method):
    run(f"""
        ask(0)
        pool = multiprocessing.get_context({method!r}).Pool(2)
        pool.map(ask_long, range(1, 20))
        pool.close()
        pool.join()
    """)
    assert asked(tmp_path) == sorted(map(str, range(20)))


def test_a_silent_server_holds_up_the_end_only_for_a_while(run):
    with StandIn() as server:
        server.script(raw(202), hang())
        ended = run(
            """
            sys.modules["prefix_capture.outbox"].WAIT_AT_EXIT = 0.5
            ask(1)
            assert capture.flush(60)
            ask(2), ask(3)
            """,
            server.url,
        )
    assert "ends with 2 calls not delivered" in ended.stderr
    assert server.received[0].headers["x-prefix-source"] == "shop"


def test_the_end_waits_for_a_backlog_as_long_as_it_shrinks(run, tmp_path):
    ended = run("""
        import time
        from prefix_capture import outbox
        line_of, outbox.WAIT_AT_EXIT = outbox.line_of, 2
        outbox.line_of = lambda *given: time.sleep(0.5) or line_of(*given)  # As when much new text is hashed.
        for number in range(10):
            ask(number)
    """)
    assert (asked(tmp_path), ended.stderr) == (list("0123456789"), "")
