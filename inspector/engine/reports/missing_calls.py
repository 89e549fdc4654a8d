"""Say when figures cover only a part of the traffic."""

from collections import Counter
from collections.abc import Iterable, Mapping

from inspector.engine.calls.call import Call
from inspector.engine.calls.implied_labels import share_label
from inspector.engine.figures import counted


def about_missing_calls(calls: Iterable[Call]) -> list[str]:
    marks = Counter((call.sample, bool(call.dropped_until)) for call in calls)
    sampled: Counter[str] = Counter()
    for (share, _), count in marks.items():
        if share:
            sampled[share_label(share)] += count
    sentences = [about_sample(sampled, marks.total())] if sampled else []
    if any(after_drop for _, after_drop in marks):
        sentences.append("The sender dropped some calls. The figures leave them out, and blame nothing on the gaps.")
    return sentences


def about_sample(calls_by_share: Mapping[str, int], calls: int) -> str:
    shares, sampled = " or ".join(sorted(calls_by_share)), sum(calls_by_share.values())
    if sampled >= calls:
        return f"These figures cover a sample of {shares} of conversations. They are not scaled up."
    return (
        f"These figures include {counted(sampled, 'call')} from a sample of {shares} of conversations, not scaled up."
    )
