"""The cheapest rule for breakpoints on the logged traffic, beside the alternatives."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from msgspec import Struct, structs

from inspector.engine.analysis import Analysis
from inspector.engine.finished_agents.advice import instead_of_code, sole_client, why_no_fix
from inspector.engine.finished_agents.known import agent_of
from inspector.engine.fixing import Fix, apply_fix, code_change, describe
from inspector.engine.fixing.applying import Stage
from inspector.engine.fixing.bill import Bill, bill
from inspector.engine.fixing.fix import all_fixers
from inspector.engine.policies.costs import billed, lower_bound, policy_bills
from inspector.engine.policies.keep_alive import keep_alive, keep_alive_rule
from inspector.engine.policies.places import Places, places_in
from inspector.engine.policies.policy import Policy, in_words
from inspector.engine.policies.search import AUTOMATIC, best_policy
from inspector.engine.rewrite.applications import calls_by_application, names_in

OptionKey = Literal["present", "best", "hour", "automatic", "none", "keep_alive", "lower_bound"]
_UNBEATEN = "No rule that was tried beats the present one."
_FOR_COMPARISON = "Shown only for comparison."
_BOUND = (
    "Each distinct prefix is paid for once, at the plain input price, and read ever after. No layout can do better."
)


class OwnLayout(Struct, frozen=True):
    """The best layout for one application."""

    application: str
    application_id: str
    rule: str
    present_cost: Decimal | None
    input_cost: Decimal | None
    fix: Fix | None


class PolicyOption(Struct, frozen=True):
    key: OptionKey
    name: str
    rule: str
    input_cost: Decimal | None  # Simulated from a cold cache. None if no call has both a body and prices.
    fix: Fix | None = None
    applications: tuple[OwnLayout, ...] = ()  # Of the best layout, the greatest saving first.
    repeats: int = 0  # Of keep-alive calls, where the application could send them.

    @property
    def fixes(self) -> list[Fix]:
        return [self.fix] if self.fix else [own.fix for own in self.applications if own.fix]


def policy_options(analysis: Analysis) -> list[PolicyOption]:
    """In the order of the keys, with `hour` only if it pays somewhere. Mend changes of content first."""
    start = Stage.of(analysis)
    simulation, places = start.simulation, places_in(start.simulation)
    bills = policy_bills(simulation, places, [AUTOMATIC, ()], billed(simulation))
    others = [
        *_hour(simulation),
        _option("automatic", "Automatic caching", AUTOMATIC, bills[AUTOMATIC]),
        _option("none", "No caching", (), bills[()]),
    ]
    agent = agent_of(client := sole_client(simulation.verdicts))
    others, kept_alive = [_for_user_of(client, option) for option in others], _keep_alive(simulation, places)
    logged = f"The breakpoints as they were logged. {why_no_fix(agent) if agent else ''}".strip()
    present = PolicyOption("present", "Present layout", logged, start.bill.money)
    # Applications that share entries may gain from a step together that none gains from alone.
    best = min([_best(start), present, *others], key=lambda option: option.input_cost or 0)
    return [
        present,
        structs.replace(best, key="best", name="Best layout"),
        *others,
        _for_user_of(client, kept_alive),
        PolicyOption("lower_bound", "Lower bound", _BOUND, lower_bound(simulation).money),
    ]


def best_layouts(start: Stage) -> Stage:
    """With each application's best layout applied."""
    return start.for_each_application(_best_for)


def _best_for(stage: Stage, key: int) -> Stage:
    """A fix that keeps the application's own breakpoints can beat every policy, which replaces them."""
    policy, fixers = best_policy(stage.simulation, key), all_fixers()
    rivals = [] if policy is None else [Fix("layout", policy=policy)]
    rivals += [*fixers["ttl"].variants(), *fixers["breakpoints"].variants()]
    best = min([stage, *(stage.then(fix, key) for fix in rivals)], key=lambda one: one.bill)
    return stage.noting(key, "No layout that was tried beats the present one.") if best is stage else best


def _best(start: Stage) -> PolicyOption:
    stage = best_layouts(start)
    fixes = {fix.application_id: fix for fix in stage.fixes}
    own = []
    for key, calls in calls_by_application(start.simulation).items():
        if any(start.simulation.verdicts[index].predicted for index in calls):
            application = names_in(start.simulation)[key]
            before, after = (bill(one.simulation.verdicts[index] for index in calls).money for one in (start, stage))
            fix = fixes.get(application.id)
            own.append(OwnLayout(application.title, application.id, _rule(fix), before, after, fix))
    own.sort(key=lambda one: (one.input_cost or 0) - (one.present_cost or 0))
    if len(own) == 1:
        return PolicyOption("best", "", own[0].rule, stage.bill.money, own[0].fix, tuple(own))
    rule = "Each application has its own." if fixes else _UNBEATEN
    return PolicyOption("best", "", rule, stage.bill.money, None, tuple(own))


def _hour(simulation: Analysis) -> Iterator[PolicyOption]:
    if any(verdict.cause in all_fixers()["ttl"].mends for verdict in simulation.verdicts):
        fixed = apply_fix(fix := Fix("ttl"), simulation)
        if fixed.changed:
            rule = "The present breakpoints with 1h, in each application whose gaps pay for it."
            yield PolicyOption("hour", describe(fix), rule, bill(simulation.simulate(fixed.calls).verdicts).money, fix)


def _option(key: OptionKey, name: str, policy: Policy, its_bill: Bill) -> PolicyOption:
    fix = Fix("layout", policy=policy)
    return PolicyOption(key, name, _rule(fix), its_bill.money, fix)


def _for_user_of(client: str, option: PolicyOption) -> PolicyOption:
    """A finished agent's user cannot follow a rule for requests."""
    if (agent := agent_of(client)) is None:
        return option
    fix = option.fix and structs.replace(option.fix, client=client)
    rule = instead_of_code(agent, "ttl") if option.key == "hour" and agent.longer_cache else _FOR_COMPARISON
    return structs.replace(option, rule=rule, fix=fix, repeats=0)


def _rule(fix: Fix | None) -> str:
    if fix is None or fix.kind != "layout" or fix.client:
        return code_change(fix) if fix else _UNBEATEN
    rule = in_words(fix.policy, fix.blocks)
    return f"{rule[0].upper()}{rule[1:]}."


def _keep_alive(simulation: Analysis, places: Places) -> PolicyOption:
    repeats, its_bill = keep_alive(simulation, places)
    rule = f"5m breakpoints on all that lasts. {keep_alive_rule(repeats)}"
    return PolicyOption("keep_alive", "Keep-alive calls", rule, its_bill.money, repeats=repeats)
