"""Hold a log against a baseline, and name each block that drifted from it."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from inspector.engine.analysis import Analysis
from inspector.engine.calls.call import Call, Loss, Source
from inspector.engine.calls.hashed import without_hashed
from inspector.engine.calls.masked import KEYED_START, without_digests
from inspector.engine.calls.request import Ttl
from inspector.engine.diff.align import out_of_order
from inspector.engine.figures import counted
from inspector.engine.jsondata import printable
from inspector.engine.layouts.baseline import Baseline, Expected
from inspector.engine.layouts.passages import varies_between_turns
from inspector.engine.layouts.prompt import History, Item, PromptLayout, has_layout, is_first_turn, layout_of
from inspector.engine.layouts.respelling import Respell, respelled
from inspector.engine.layouts.similarity import Sketch, sketch_of
from inspector.engine.rewrite.groups import parent_of

_UNCHECKABLE = frozenset({Loss.BODY, Loss.TOOLS, Loss.TEXT})


class Drift(NamedTuple):
    path: str
    name: str  # A tool's.
    code: str
    message: str

    def __str__(self) -> str:
        name = without_hashed(self.name, "text not kept")
        return f"{self.path} ({name}) {self.message}" if name else f"{self.path} {self.message}"


@dataclass
class Check:
    matched: int = 0
    other: int = 0  # Calls of other kinds of traffic.
    checked: frozenset[int] = frozenset()  # The indexes of the matched calls, and of the others.
    left_aside: frozenset[int] = frozenset()
    drifts: dict[Drift, list[Source]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.matched > 0 and not self.drifts


def check(analysis: Analysis, baseline: Baseline, as_first_masked: Respell = bytes) -> Check:
    """`as_first_masked` turns masked JSON into what a baseline of format 1 hashed."""
    calls = analysis.calls
    logged = {n: layout_of(call) for n, call in enumerate(calls) if has_layout(call) and not call.lost & _UNCHECKABLE}
    as_hashed = cache(as_first_masked if baseline.prefix_inspector_baseline == 1 else without_digests)
    layouts = {index: respelled(layout, as_hashed) for index, layout in logged.items()}
    matched = _matching(analysis, layouts, baseline.sketch)
    notes = [*_notes(calls, layouts, matched), *(_allowances(baseline) if matched else ())]
    result = Check(
        len(matched), len(layouts) - len(matched), frozenset(matched), frozenset(layouts.keys() - matched), notes=notes
    )
    known: dict[Hashable, list[Drift]] = {}
    found = []
    for index, layout in matched.items():
        key = _content(layout), tuple(item.ttl for item in layout.items), calls[index].lost
        if key not in known:
            known[key] = list(_block_drifts(baseline, layout, calls[index].lost))
        found += [(index, drift) for drift in known[key]]
    marked = {index: layout for index, layout in matched.items() if Loss.MARKERS not in calls[index].lost}
    logged_matches = {index: logged[index] for index in matched}
    found += [*_history_drifts(analysis, marked, baseline.history), *_pace_drifts(analysis, logged_matches, baseline)]
    if baseline.prefix_inspector_baseline > 1:
        found += _secret_drifts(logged_matches, matched, baseline)
    elif found and any(KEYED_START in item.data for layout in matched.values() for item in layout.items):
        result.notes.append(
            "A dashboard masked secrets in this log. If the baseline is from 0.1.0, it cannot match them: "
            "download it again, or check the original log."
        )
    for index, drift in found:
        result.drifts.setdefault(drift, []).append(calls[index].source)
    return result


def _content(layout: PromptLayout) -> Hashable:
    return tuple([item.block.key for item in layout.items])


def _previous_turn(analysis: Analysis, index: int) -> int | None:
    return None if is_first_turn(analysis.calls[index]) else parent_of(analysis, index)


def _matching(analysis: Analysis, layouts: dict[int, PromptLayout], approved: Sketch) -> dict[int, PromptLayout]:
    """Calls whose tools and system prompt are both like the baseline's.

    Half alike is a side call or a subagent, unless a matching conversation goes on that way or nothing matches better.
    """
    distinct = {_content(layout): layout for layout in layouts.values()}
    by_content = {content: sketch_of(layout) for content, layout in distinct.items()}
    sketches = {index: by_content[_content(layout)] for index, layout in layouts.items()}
    parents = {index: _previous_turn(analysis, index) for index in layouts}
    matched = {index for index, sketch in sketches.items() if sketch.is_like(approved)}
    half = [index for index, sketch in sketches.items() if index not in matched and sketch.is_half_like(approved)]
    if not matched:
        return {index: layouts[index] for index in half}
    carried_on = {parents[index] for index in half}
    strayed = set[int | None]()
    for index in half:
        if parents[index] in strayed or (parents[index] in matched and index in carried_on):
            strayed.add(index)
    return {index: layout for index, layout in layouts.items() if index in matched or index in strayed}


def _notes(calls: list[Call], layouts: dict[int, PromptLayout], matched: dict[int, PromptLayout]) -> Iterator[str]:
    if unchecked := len(calls) - len(layouts):
        yield f"Not checked: {counted(unchecked, 'call')} whose tools and system prompt the log does not hold in full."
    if unmarked := sum(Loss.MARKERS in calls[index].lost for index in matched):
        yield f"Not checked: the breakpoints of {counted(unmarked, 'call')}, which the log lost."


def _allowances(baseline: Baseline) -> Iterator[str]:
    if baseline.any_tool_order:
        yield "Not checked: the order of the tools, which varies in the approved layout too."
    if free := [expected.path for expected in baseline.blocks if not expected.digest]:
        yield f"Not checked: lines added to {', '.join(free)} right where lines come and go in the approved layout too."


def _block_drifts(baseline: Baseline, layout: PromptLayout, lost: frozenset[Loss]) -> Iterator[Drift]:
    ordered, has_markers = Loss.KEY_ORDER not in lost, Loss.MARKERS not in lost
    pairs = _paired(baseline, layout.cached, ordered)
    order = [baseline.blocks.index(expected) for expected, item in pairs if expected and item]
    moved = out_of_order(order)
    same_tools = all(all(pair) for pair in pairs if any(one and one.section == "tools" for one in pair))
    last_covered = max((n for n, (expected, item) in enumerate(pairs) if item and (expected or item.ttl)), default=-1)
    for number, (expected, item) in enumerate(pairs):
        if item is None:
            assert expected
            yield Drift(expected.path, expected.name, "removed", "is missing")
            continue
        at = item.path, printable(item.name)
        if expected is None:
            if number <= last_covered or not baseline.open_ended:
                yield Drift(*at, "added", "is not in the baseline")
            continue
        shuffles = baseline.any_tool_order and item.section == "tools"
        if not expected.accepts(item.block, ordered=ordered):
            if expected.has_the_data_of(item.block):
                yield Drift(*at, "key_order", "has its keys in another order")
            else:
                yield Drift(*at, "changed", "changed")
        if baseline.blocks.index(expected) in moved and not shuffles:
            place = f", and was approved at {expected.path}" if expected.path != item.path else ""
            yield Drift(*at, "moved", f"is out of order{place}")
        # Among the same tools in another order, a breakpoint belongs to its position.
        by_position = shuffles or (item.section == "tools" and same_tools)
        approved = baseline.blocks[min(number, len(baseline.blocks) - 1)] if by_position else expected
        if has_markers and item.ttl != approved.breakpoint:
            yield Drift(*at, "breakpoint", _breakpoint_message(item.ttl, approved.breakpoint))


def _paired(baseline: Baseline, items: list[Item], ordered: bool) -> list[tuple[Expected | None, Item | None]]:
    """Tools go by name, and system blocks by content and then in order."""
    free, found = list(baseline.blocks), dict[int, Expected]()
    for by_content in (True, False):
        for number, item in enumerate(items):
            alike = (one for one in free if (one.section, one.name) == (item.section, printable(item.name)))
            if by_content:
                alike = (one for one in alike if (one.digest or one.fixed) and one.accepts(item.block, ordered=ordered))
            if number not in found and (expected := next(alike, None)):
                found[number] = expected
                free.remove(expected)
    return [*((found.get(number), item) for number, item in enumerate(items)), *((missing, None) for missing in free)]


def _breakpoint_message(logged: Ttl | None, approved: Ttl | None) -> str:
    if logged and approved:
        return f"has a {logged} breakpoint, and was approved with {approved}"
    return f"has a {logged} breakpoint that is not in the baseline" if logged else f"lost its {approved} breakpoint"


def _history_drifts(
    analysis: Analysis, layouts: dict[int, PromptLayout], approved: History | None
) -> Iterator[tuple[int, Drift]]:
    wanted = approved.ttl if approved else None
    histories = {index: layout.history for index, layout in layouts.items() if layout.history}
    for index, layout in layouts.items():
        ttl = layout.history.ttl if layout.history else None
        excused = ttl is None and is_first_turn(analysis.calls[index])  # It may have no lasting history to mark.
        if ttl != wanted and not (excused and (histories or (approved and approved.back))):
            yield index, Drift("messages", "", "breakpoint", _breakpoint_message(ttl, wanted))
    if approved and all(bool(history.back) != bool(approved.back) for history in histories.values()):
        place = "on its last block, and was approved with it earlier" if approved.back else "before its last block"
        yield from ((index, Drift("messages", "", "breakpoint", f"has its breakpoint {place}")) for index in histories)


def _pace_drifts(
    analysis: Analysis, layouts: dict[int, PromptLayout], baseline: Baseline
) -> Iterator[tuple[int, Drift]]:
    """A block that may vary between conversations still breaks the cache if it varies within one."""
    turns = {index: parent for index in layouts if (parent := _previous_turn(analysis, index)) in layouts}
    system = [expected for expected in baseline.blocks if expected.section == "system"]
    for expected in baseline.blocks:
        if expected.varies in ("conversation", "rarely"):
            number = system.index(expected) if expected in system else 0
            keys = {index: _keys_like(expected, layout)[number : number + 1] for index, layout in layouts.items()}
            changed = [index for index, parent in turns.items() if parent is not None and keys[index] != keys[parent]]
            if varies_between_turns(len(turns), len(changed)):
                message = "changes within a conversation, and was approved as steady there"
                yield from ((index, Drift(expected.path, expected.name, "volatile", message)) for index in changed)


def _secret_drifts(
    logged: dict[int, PromptLayout], hashed: dict[int, PromptLayout], baseline: Baseline
) -> Iterator[tuple[int, Drift]]:
    """A secret may be replaced now and then. One that keeps changing breaks the cache like any other value."""
    for expected in (expected for expected in baseline.blocks if not expected.varies):
        keys = [
            (index, item.block.key)
            for index, layout in logged.items()
            for item, plain in zip(layout.items, hashed[index].items, strict=True)
            if plain is not item and expected.has_the_data_of(plain.block)
        ]
        changed = [index for (_, before), (index, key) in pairwise(keys) if key != before]
        if len(changed) > 1 and varies_between_turns(len(keys), len(changed)):
            drift = Drift(expected.path, expected.name, "volatile", "holds a secret that keeps changing")
            yield from ((index, drift) for index in changed)


def _keys_like(expected: Expected, layout: PromptLayout) -> list[int]:
    """Of the tool of that name, or of all system blocks."""
    named = expected.section, expected.name
    return [item.block.key for item in layout.cached if (item.section, printable(item.name)) == named]
