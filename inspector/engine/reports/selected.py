"""The selected calls of a replayed log, and what they add up to."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import NamedTuple

from inspector.engine.analysis import Analysis
from inspector.engine.applications.names import applications, id_of
from inspector.engine.calls.call import Call
from inspector.engine.regressions.find import regressions
from inspector.engine.regressions.regression import Regression
from inspector.engine.replay_state import whole_call
from inspector.engine.reports.affected import Affected, affected
from inspector.engine.reports.finding_keys import finding_key
from inspector.engine.reports.findings import Finding, findings, named
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL, EVERYTHING, Selection
from inspector.engine.verdict import Verdict


class Group(NamedTuple):
    value: str  # What selects it. Empty for the calls that have none.
    name: str
    verdicts: list[Verdict]


class Selected:
    def __init__(self, analysis: Analysis, selection: Selection = EVERYTHING, by: str = "") -> None:
        self.analysis, self.selection, self.by = analysis, selection, by
        at_any_time = replace(selection, since=None, until=None)
        self._at_any_time = analysis.verdicts
        if at_any_time.narrows:
            self._at_any_time = [one for one in analysis.verdicts if at_any_time.selects(one, self._labels(one))]
        self.verdicts = [verdict for verdict in self._at_any_time if selection.covers(verdict.started)]

    @property
    def calls(self) -> list[Call]:
        return [self.analysis.calls[verdict.call] for verdict in self.verdicts]

    @cached_property
    def findings(self) -> list[Finding]:
        """Named. A monthly rate is that at the log's end, whatever the dates, so a fault that is over has none."""
        log = self.analysis.verdicts
        found = findings(self.verdicts, log)
        if len(self.verdicts) < len(self._at_any_time):
            rates = {one.key: one.monthly for one in findings(self._at_any_time, log)}
            found = [replace(one, monthly=rates[one.key]) for one in found]
        return named(found, partial(whole_call, self.analysis), quotes=self.analysis.logged.quotes_prompts)

    @cached_property
    def regressions(self) -> list[Regression]:
        return regressions(self.analysis, self.selection)

    def affected_by(self, finding: Finding) -> tuple[Affected, ...]:
        return affected((call.all_labels, 1) for call in self._missed[finding.key])

    def caller_of(self, finding: Finding) -> str:
        """The line that made most of its calls, if any is known."""
        callers = Counter(call.caller for call in self._missed[finding.key] if call.caller)
        return max(callers, key=callers.__getitem__, default="")

    @cached_property
    def groups(self) -> list[Group]:
        """Days in order, and anything else with the dearest first."""
        members: defaultdict[str, list[Verdict]] = defaultdict(list)
        for verdict in self.verdicts if self.by else ():
            members[self._value(verdict)].append(verdict)
        titles = {}
        if self.by == BY_APPLICATION:
            each = applications(self.verdicts, self.analysis).values()
            titles = {one.id: one.title if self.analysis.quotes_prompts else one.public_name for one in each}
        groups = [Group(value, titles.get(value, value or "(none)"), members[value]) for value in sorted(members)]
        if self.by != BY_DAY:
            groups.sort(key=lambda group: -sum(verdict.cost or 0 for verdict in group.verdicts))
        return groups

    def alone(self) -> Analysis:
        """These calls, replayed without the others."""
        return self.analysis.part([verdict.call for verdict in self.verdicts])

    def with_their_applications(self) -> Analysis:
        """All calls of their applications between the dates. Alone, one customer's would seem to find a cold cache."""
        wanted = {verdict.application for verdict in self.verdicts}
        in_time = (one for one in self.analysis.verdicts if self.selection.covers(one.started))
        return self.analysis.part([one.call for one in in_time if one.application in wanted])

    @cached_property
    def _missed(self) -> dict[str, list[Call]]:
        calls = defaultdict(list)
        for verdict in self.verdicts:
            if key := finding_key(verdict):
                calls[key].append(self.analysis.calls[verdict.call])
        return calls

    def _labels(self, verdict: Verdict) -> dict[str, str]:
        return self.analysis.calls[verdict.call].all_labels

    def _value(self, verdict: Verdict) -> str:
        if self.by == BY_APPLICATION:
            return id_of(verdict.application)
        if self.by == BY_MODEL:
            return verdict.model
        if self.by == BY_DAY:
            return "" if verdict.started is None else datetime.fromtimestamp(verdict.started, UTC).date().isoformat()
        return self._labels(verdict).get(self.by, "")
