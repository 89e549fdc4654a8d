import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from prefix_capture import conversation, sampling
from prefix_capture.sampling import lot_of
from tests.capture.conftest import ASK, Log
from tests.capture.traffic import lines_of
from tests.support.stand_in import reply


def forget(monkeypatch):
    monkeypatch.setattr(sampling, "_recent", {})
    monkeypatch.setattr(sampling, "_older", {})


def lots_by_conversation(kind, before_each=lambda: None):
    lots = defaultdict(set)
    for line in lines_of(kind, conversations=30):
        before_each()
        lots[line["conversation"]].add(lot_of(line["request"], ""))
    return list(lots.values())


@pytest.mark.parametrize("kind", ["chat", "system_changed", "tools_reordered"])
def test_a_conversation_has_one_lot_even_if_each_turn_is_in_another_process(monkeypatch, kind):
    lots = lots_by_conversation(kind, lambda: forget(monkeypatch))
    assert sum(map(len, lots)) == len(set.union(*lots)) == 30


def test_a_conversation_keeps_its_lot_when_its_history_is_trimmed():
    lots = lots_by_conversation("history_trimmed")
    assert sum(map(len, lots)) == len(set.union(*lots)) == 30


def test_what_is_remembered_is_bounded(monkeypatch):
    forget(monkeypatch)
    monkeypatch.setattr(sampling, "_MOST_TURNS", 10)
    lots_by_conversation("chat")
    assert len(sampling._recent) <= len(sampling._older) == 10


def test_the_share_that_is_kept_is_the_one_asked_for():
    assert 900 < sum(lot_of(None, f"chat-{number}") < 0.1 for number in range(10_000)) < 1100


@pytest.mark.slow
def test_another_process_draws_the_same_lot():
    code = f"from prefix_capture.sampling import lot_of; print(lot_of({ASK!r}, ''))"
    environment = {"PYTHONPATH": str(Path(sampling.__file__).parents[1]), "PYTHONHASHSEED": str(os.getpid())}
    assert float(subprocess.check_output([sys.executable, "-c", code], env=environment)) == lot_of(ASK, "")


def test_a_sample_holds_whole_conversations_and_says_so(tmp_path, api):
    log = Log(tmp_path / "calls.jsonl", api, sample=0.5)
    client = log.client()
    for number in range(10):
        with conversation(number):  # They all open alike, and their turns have nothing in common.
            for text in ("Hello", "Something else"):
                client.messages.create(**ASK | {"messages": [{"role": "user", "content": text}]})
    kept = Counter((line["session_id"], line["sample"]) for line in log.lines())
    assert kept == {(str(number), 0.5): 2 for number in range(10) if lot_of(None, str(number)) < 0.5}
    assert 0 < len(kept) < 10
    assert len(api.received) == 20


def test_a_call_that_gives_no_lot_is_kept(tmp_path, api):
    log = Log(tmp_path / "calls.jsonl", api, sample=0.001)
    api.script(reply(), reply())
    log.client().messages.create(**ASK | {"messages": [{"role": "user", "content": None}]})
    log.client().post("/v1/messages", cast_to=object, content=json.dumps(ASK).encode())
    assert [line["request"] for line in log.lines()] == [one.json for one in api.received]
