"""False alarms, and the broken calls that pass before a regression is raised, as seeded traffic arrives.

    python -m benchmarks.regressions [--seeds 6] [--quiet 30] [--first-seed 0] [--verbose]

Regressions are sought after every tenth call, and after every broken call until one is raised.
Each seed of a fault has another reach.
"""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from statistics import median

from benchmarks.fortnights import FAULTS, REACHES, Fortnight, Logged, stripped
from inspector.engine.calls.call import Call
from inspector.engine.hindsight import revised
from inspector.engine.regressions.find import regressions_in
from inspector.engine.regressions.logged import LoggedTraffic
from inspector.engine.regressions.regression import Regression
from inspector.engine.replay import Replay
from inspector.engine.verdict import Verdict

LOGS = {"full": (True, True), "no labels": (False, True), "no bodies": (True, False), "neither": (False, False)}
_EVERY = 10
_NEAR = timedelta(hours=6)


@dataclass
class Outcome:
    passed: int | None = None  # Broken calls until it was raised.
    false_alarms: int = 0  # Beginnings beyond the one that is due, so also each return after a flicker.
    of_growing_customer: int = 0  # Those of them in `agent`, whose one customer always missed and now calls far more.
    is_due: bool = False
    is_right: bool = False  # The report at the end.
    final: list[Regression] = field(default_factory=list)


def as_they_arrive(calls: Sequence[Call]) -> Iterator[LoggedTraffic]:
    """The traffic after each call, with no more hindsight than there was then."""
    traffic, verdicts = LoggedTraffic(), list[Verdict]()
    for step in Replay(lambda verdict: calls[verdict.call]).steps(enumerate(calls)):
        verdicts.append(verdict := step.verdict)
        for revision in verdict.revises:
            verdicts[revision.call] = revised(verdicts[revision.call], (*verdicts[revision.call].revised, revision))
        for place in (verdict.call, *(revision.call for revision in verdict.revises)):
            traffic.add(verdicts[place], calls[place].all_labels, calls[place].caller)
        yield traffic


def follow(log: Sequence[Logged], *, labels: bool = True, bodies: bool = True, every: int = _EVERY) -> Outcome:
    calls = [stripped(one.call, labels=labels, bodies=bodies) for one in log]
    outcome, broken = Outcome(), 0
    for place, traffic in enumerate(as_they_arrive(calls)):
        broken += log[place].broken
        if (len(log) - 1 - place) % every and not (log[place].broken and outcome.passed is None):
            continue
        found, before = regressions_in(traffic), outcome.final
        begun = _begun(before, found)
        of_agent = _begun(*([one for one in some if "agent" in one.caller] for some in (before, found)))
        if begun and broken and outcome.passed is None and _of_support(found):
            outcome.passed, begun = broken, begun - 1
        outcome.false_alarms += begun
        outcome.of_growing_customer += min(begun, of_agent)
        outcome.final = found
    return outcome


def _of_support(found: list[Regression]) -> list[Regression]:
    return [one for one in found if "support" in one.caller]


def _begun(before: list[Regression], found: list[Regression]) -> int:
    return max(_going_on(found) - _going_on(before), len(found) - len(before), 0)


def _going_on(found: list[Regression]) -> int:
    return sum(one.ended is None for one in found)


def mistakes(fortnight: Fortnight, log: Sequence[Logged], found: list[Regression], kind: str) -> list[str]:
    """What the report at the end has wrong. Times may be six hours off."""
    broken = [one.call for one in log if one.broken]
    if len(found := _of_support(found)) != 1:
        return ["number"]
    [one], (labels, bodies), first, last = found, LOGS[kind], broken[0], broken[-1]
    assert first.started
    assert last.started
    wanted = {"app", "customer" if fortnight.reach == "one customer" else "release"}
    is_over = fortnight.broken_days[-1][1] < 14
    right = {
        "cause": not bodies or one.cause == FAULTS[fortnight.fault],
        "labels": not labels
        or (
            one.labels.items() <= first.labels.items()
            and one.labels.keys() - {"release"} <= wanted <= one.labels.keys()
        ),
        "start": abs(one.started - first.started) <= _NEAR,
        "end": abs(one.ended - last.started) <= _NEAR and is_over if one.ended else not is_over,
    }
    return [name for name, holds in right.items() if not holds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6, help="fortnights for each fault")
    parser.add_argument("--quiet", type=int, default=30, help="fortnights without a regression")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--verbose", action="store_true", help="print each fortnight that went wrong")
    args = parser.parse_args()
    print(f"{'Fault':16} {'Log':10} {'Raised':>7} {'Right':>6} {'False, of agent':>16}  Broken calls: median, most")
    every: dict[str, list[Outcome]] = {kind: [] for kind in LOGS}
    for number, fault in enumerate(("", *FAULTS)):
        first = args.first_seed + 1000 * number
        seeds = range(first, first + (args.seeds if fault else args.quiet))
        for seed in seeds:
            fortnight = Fortnight(seed, fault, REACHES[(seed + seed // 3) % 3])
            log = fortnight.calls()
            for kind, (labels, bodies) in LOGS.items():
                every[kind].append(outcome := follow(log, labels=labels, bodies=bodies))
                wrong = mistakes(fortnight, log, outcome.final, kind) if fault else ["number"] * len(outcome.final)
                outcome.is_due, outcome.is_right = bool(fault), not wrong
                if args.verbose and (wrong or outcome.false_alarms):
                    told = [one.summary for one in outcome.final]
                    print(" ", seed, fortnight.reach, kind, wrong, f"{outcome.false_alarms} false", *told)
        for kind, own in every.items():
            _print_row(fault or "none", kind, own[len(own) - len(seeds) :])
    for kind, own in every.items():
        _print_row("all", kind, own)


def _print_row(fault: str, kind: str, outcomes: list[Outcome]) -> None:
    passed = [one.passed for one in outcomes if one.passed is not None]
    delay = f"{median(passed):.0f}, {max(passed)}" if passed else ""
    raised, right = f"{len(passed)}/{sum(one.is_due for one in outcomes)}", sum(one.is_right for one in outcomes)
    false = f"{sum(one.false_alarms for one in outcomes)}, {sum(one.of_growing_customer for one in outcomes)}"
    print(f"{fault:16} {kind:10} {raised:>7} {right:>6} {false:>16}  {delay}", flush=True)


if __name__ == "__main__":
    main()
