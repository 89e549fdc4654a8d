"""One fault can show as several causes. Episodes that come and go together are joined."""

from itertools import pairwise

from inspector.engine.regressions.ending import Episode
from inspector.engine.regressions.labels import set_apart
from inspector.engine.regressions.traffic import Tally

_TOGETHER_HOURS = 6


def by_fault(episodes: list[Episode]) -> list[list[Episode]]:
    """Of one product. The dearest of each group leads it."""
    groups: list[list[Episode]] = []
    for episode in sorted(episodes, key=lambda one: -sum(tally.avoidable_nano for tally in one.missed)):
        if group := next((group for group in groups if _goes_with(episode, group[0])), None):
            group.append(episode)
        else:
            groups.append([episode])
    return groups


def missed_in(group: list[Episode]) -> set[Tally]:
    return {tally for episode in group for tally in episode.missed}


def _goes_with(episode: Episode, leader: Episode) -> bool:
    earlier, later = sorted((episode, leader), key=lambda one: one.rise.first)
    if episode.history is leader.history or later.rise.first > earlier.last + _TOGETHER_HOURS:
        return False
    if leader.over is not None and episode.last > max(leader.over, leader.last + _TOGETHER_HOURS):
        return False  # Only one of them was mended.
    delay = later.rise.first - earlier.rise.first
    if delay <= _TOGETHER_HOURS or episode.history.findings == leader.history.findings:
        return True
    # The rarer one may be slow to show.
    own, others = (set_apart(one.history, one.rise, one.last).new for one in (later, earlier))
    pauses = pairwise(tally.hour for tally in later.missed)
    return own == others if own else any(delay <= after - before for before, after in pauses)
