"""A log that lacks calls blames none that the whole log would not, and still shows what is broken."""

import json
import random
from collections import Counter
from functools import cache

import pytest

from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Source
from inspector.formats.exchange import CallBuilder
from inspector.formats.native import call_of, write
from prefix_capture.sampling import lot_of
from tests.api.logs import analysis_of
from tests.capture.traffic import BROKEN, HEALTHY, lines_of


def analysed(lines):
    builder = CallBuilder()
    return Analysis([call_of(line, Source("", 1), builder) for line in lines])


def causes(lines):
    analysis = analysed(lines)
    return {call.message_id: verdict.cause for call, verdict in zip(analysis.calls, analysis.verdicts, strict=True)}


@cache
def whole(kind):
    lines = lines_of(kind, conversations=40)
    return lines, causes(lines)


def sampled(lines, share=0.3):
    return [line | {"sample": share} for line in lines if lot_of(None, str(line["conversation"])) < share]


def with_drops(lines):
    dice, kept, mark, to_drop = random.Random(1), [], {}, 0
    for line in lines:
        to_drop = to_drop or (dice.random() < 0.15) * dice.choice([1, 2, 3, 20])
        if to_drop:
            to_drop, mark = to_drop - 1, {"dropped_until": line["timestamp"]}
        else:
            kept.append(line | mark)
    return kept


def unmarked(lines):
    return [{name: value for name, value in line.items() if name not in ("sample", "dropped_until")} for line in lines]


@pytest.mark.slow
@pytest.mark.parametrize("part", [sampled, with_drops])
@pytest.mark.parametrize("kind", HEALTHY | BROKEN)
def test_a_part_of_the_traffic_has_the_causes_of_the_whole(kind, part):
    lines, truth = whole(kind)
    found = causes(part(lines))
    # It takes several turns in a row to see that caches are split.
    wrong = Counter((truth[call], cause) for call, cause in found.items() if cause not in (None, truth[call]))
    assert wrong.keys() <= {("caches_split", "unexplained")}
    assert kind in HEALTHY or kind in found.values()


def test_dropped_turns_are_no_misses():
    lines = lines_of("compaction", conversations=20)
    lines = [line | {"dropped_until": lines[39]["timestamp"]} for line in lines[40:]]
    assert set(causes(lines).values()) == {None} != set(causes(unmarked(lines)).values())


def test_a_pause_in_which_turns_were_dropped_is_no_expiry():
    first, _, dropped, *later = (line | {"response": {}} for line in lines_of("slow chat", seed=5, conversations=1))
    lines = [first, later[0] | {"dropped_until": dropped["timestamp"]}]
    assert [analysed(log).verdicts[1].cause for log in (lines, unmarked(lines))] == [None, "expired"]


def test_a_write_may_have_been_read_outside_the_sample():
    lines = lines_of("pairs under one system", conversations=30)
    # Of each pair the sample holds one call: a third of the time that which reads.
    seen = Counter()
    kept = []
    for line in lines:
        seen[pair := line["conversation"]] += 1
        if seen[pair] == (2 if pair % 3 == 0 else 1):
            kept.append(line | {"sample": 0.5})
    assert set(causes(kept).values()) == {None}
    assert "unread_write" in causes(unmarked(kept)).values()


def test_a_simulation_of_a_sample_keeps_a_shared_prompt_warm():
    lines = [line | {"sample": 0.03} for line in lines_of("chat") if line["conversation"] % 33 == 0]

    def expiries(log):
        analysis = analysed(log)
        return [verdict.cause for verdict in analysis.simulate(analysis.calls).verdicts].count("expired")

    assert expiries(lines) == 0 < expiries(unmarked(lines))


def test_a_shared_prompt_that_did_expire_shows_in_a_sample():
    lines = [line | {"sample": 0.1} for line in lines_of("chat", conversations=4, apart=2000)]
    assert Counter(causes(lines).values())["expired"] == 3


def test_the_marks_are_exported_and_read_back():
    marks = {"sample": 0.25, "dropped_until": "2026-12-01T08:59:00.123456Z"}
    line = write(analysed([lines_of("chat", conversations=1)[0] | marks]).calls[0])
    assert marks.items() <= json.loads(line).items()
    assert write(analysis_of(line).calls[0]) == line
