"""The labels that set a regression's calls apart from the healthy ones."""

from typing import NamedTuple

from inspector.engine.calls.call import PEOPLE_LABELS
from inspector.engine.regressions.beginning import Rise
from inspector.engine.regressions.history import History, total
from inspector.engine.regressions.traffic import Label

_MOST, _NEARLY_ALL = 0.51, 0.8
_ENOUGH_SPARED = 5  # Conversations that would have missed, had they been struck alike.


class SetApart(NamedTuple):
    new: list[Label]  # They came with it, as a release does.
    only: list[Label]  # Calls with these were struck while others, at the same time, were spared.
    suspects: list[Label]  # Those, and any customer who had nearly all of its misses, perhaps by chance.


def set_apart(history: History, rise: Rise, last: int) -> SetApart:
    """A new label is sought among the first misses, since the next release may be as broken."""
    onset, hours = range(rise.first, rise.raised + 1), range(rise.first, last + 1)
    new = [label for label in history.common_labels(onset, _MOST) if _is_new(history, rise, label, onset)]
    others = (label for label in history.common_labels(hours, _MOST) if label not in new)
    only = [label for label in others if _spares_others(history, rise, label, hours)]
    people = (label for label in history.common_labels(hours, _NEARLY_ALL) if label[0] in PEOPLE_LABELS)
    return SetApart(new, only, sorted({*only, *people}))


def _is_new(history: History, rise: Rise, label: Label, onset: range) -> bool:
    if label[0] in PEOPLE_LABELS:  # That one of them is new says nothing: some always are.
        return False
    own, usual = history.with_label(label), total(history.whole, rise.past).rate
    struck, all_struck, before = total(own, onset), total(history.whole, onset), total(own, rise.past)
    has_the_rise = struck.misses - usual * struck.chances >= _NEARLY_ALL * (
        all_struck.misses - usual * all_struck.chances
    )
    was_spared = before.chances * struck.rate - before.misses >= _ENOUGH_SPARED * rise.run
    return has_the_rise and not was_spared and 2 * before.chances < total(history.whole, rise.past).chances


def _spares_others(history: History, rise: Rise, label: Label, hours: range) -> bool:
    """Being frequent is not enough: the others must have had their chances, and not missed."""
    own, usual = history.with_label(label), total(history.whole, rise.past).rate
    struck = total(own, hours)
    others = total(history.whole, hours).less(struck)
    if_struck, excess = others.chances * (struck.rate - usual), others.misses - others.chances * usual
    has_the_rise = excess <= (1 - _NEARLY_ALL) * min(if_struck, struck.misses)
    return has_the_rise and if_struck >= _ENOUGH_SPARED * rise.run
