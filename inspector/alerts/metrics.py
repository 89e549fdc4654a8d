"""A project's metrics for Prometheus.

All are gauges. Deleting calls, judging them again and new prices lower the sums. Prometheus would take a counter's
fall for a restart, and all that is left for new.
"""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cachetools import LRUCache, cached
from django.db.models import Count, Max, Sum
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from inspector.alerts.deliveries import latest_of_each
from inspector.alerts.models import Delivery
from inspector.alerts.raising import open_alerts
from inspector.alerts.stamps import stamp_of
from inspector.conversations.models import HourSums
from inspector.conversations.storage.labels import label_sets
from inspector.conversations.storage.sums import sums_named
from inspector.engine.applications.names import Application
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.causes.expired import Expired
from inspector.engine.reports.finding_keys import cause_and_place
from inspector.engine.reports.sums import NANO, Sums
from inspector.projects.models import Project
from inspector.sources.activity import statuses

MOST_VALUES = 50  # Of one label. Those with the fewest calls are added up as `OTHER`.
OTHER = "(other)"
_TOKENS = ("uncached", "read", "written", "output")
_SUMMED = ("calls", "misses", *_TOKENS, "cost_nano", "avoidable_nano", "hour_offset_nano")

Samples = Iterable[tuple[tuple[str, ...], float]]


@dataclass
class _Part:
    application: str
    model: str
    cause: str
    sums: Sums


class ProjectMetrics(Collector):
    def __init__(self, project: Project) -> None:
        self._project = project

    def collect(self) -> Iterator[Metric]:
        yield from self._traffic(_parts(self._project, stamp_of(self._project)))
        yield from self._alerts()
        yield from self._sources()

    def _traffic(self, parts: list[_Part]) -> Iterator[Metric]:
        by_model, by_cause = ("application", "model"), ("application", "cause")
        calls = (((p.application, p.model), p.sums.calls) for p in parts)
        yield self._gauge("calls", "Calls, also those that retention has removed.", by_model, calls)
        tokens = (((p.application, p.model, kind), getattr(p.sums, kind)) for p in parts for kind in _TOKENS)
        yield self._gauge("tokens", "The tokens of those calls.", (*by_model, "kind"), tokens)
        costs = (((p.application, p.model), p.sums.cost_nano) for p in parts)
        yield self._gauge("cost_usd", "What those calls cost.", by_model, costs, unit=NANO)
        misses = (((p.application, p.cause), p.sums.misses) for p in parts if p.cause)
        yield self._gauge("missed_calls", "Calls that missed the cache.", by_cause, misses)
        # Expiries count only by what a longer TTL would have saved, after what it adds to other calls.
        waste = [((p.application, p.cause), p.sums.avoidable_nano) for p in parts if p.cause]
        waste += [((p.application, Expired.name), -p.sums.hour_offset_nano) for p in parts if p.sums.hour_offset_nano]
        yield self._gauge("avoidable_cost_usd", "The part of the cost that was avoidable.", by_cause, waste, unit=NANO)

    def _alerts(self) -> Iterator[Metric]:
        # Without history and the demo, since a rule on this metric pages someone.
        count = open_alerts(self._project).filter(quiet="").count()
        yield self._gauge("open_regressions", "Regressions that were raised and have not ended.", (), [((), count)])
        deliveries = Delivery.objects.filter(destination__project=self._project).exclude(alert=None)
        states = dict(deliveries.values_list("state").annotate(Count("pk")).order_by())
        by_state = (((state,), states.get(state, 0)) for state in Delivery.State.values)
        yield self._gauge("deliveries", "Messages about regressions.", ("state",), by_state)
        not_taken = latest_of_each(self._project).exclude(problem="").exclude(state=Delivery.State.DROPPED)
        failing = set(not_taken.values_list("destination", flat=True))
        failing.update(self._project.destinations.filter(paused=True).values_list("pk", flat=True))
        meaning = "Destinations that are paused, or did not take their latest message."
        yield self._gauge("failing_destinations", meaning, (), [((), len(failing))])

    def _sources(self) -> Iterator[Metric]:
        heard = sorted((one.last_call.timestamp(), one) for one in statuses(self._project) if one.last_call)
        latest = {(one.name, one.kind): (last, one.is_silent) for last, one in heard[-MOST_VALUES:]}.items()
        labels, times = ("source", "kind"), ((source, last) for source, (last, _) in latest)
        yield self._gauge("source_last_call_timestamp_seconds", "When its latest call began.", labels, times)
        silences = ((source, int(is_silent)) for source, (_, is_silent) in latest)
        yield self._gauge("source_silent", "1 if it sends nothing at a time when it usually does.", labels, silences)

    def _gauge(self, name: str, meaning: str, labels: tuple[str, ...], samples: Samples, unit: int = 1) -> Metric:
        """Samples with the same labels are added up."""
        totals: dict[tuple[str, ...], float] = {}
        for values, amount in samples:
            totals[values] = totals.get(values, 0) + amount
        family = GaugeMetricFamily(f"prefix_inspector_{name}", meaning, labels=["project", *labels])
        for values, total in sorted(totals.items()):
            family.add_metric([self._project.slug, *values], max(0, total) / unit)
        return family


@cached(LRUCache(maxsize=32), lock=threading.Lock())
def _parts(project: Project, stamp: str) -> list[_Part]:
    """From the hourly sums, which are read again only once the stamp has changed."""
    hours = HourSums.objects.filter(project=project).values_list("application", "model", "finding")
    rows = list(hours.annotate(Max("labels"), *[Sum(name) for name in _SUMMED]))
    # All calls of an application have the same `app` label, so any of its sets of labels tells it.
    sets = label_sets({row[3] for row in rows})
    parts = [
        _Part(
            Application(key, sets[label_set].get(APP_LABEL, ""), "").public_name,
            model,
            cause_and_place(finding)[0],
            sums_named(_SUMMED, sums),
        )
        for key, model, finding, label_set, *sums in rows
    ]
    for label in ("application", "model"):
        kept = _busiest(parts, label)
        for part in parts:
            if getattr(part, label) not in kept:
                setattr(part, label, OTHER)
    return parts


def _busiest(parts: list[_Part], label: str) -> set[str]:
    calls: Counter[str] = Counter()
    for part in parts:
        calls[getattr(part, label)] += part.sums.calls
    return set(sorted(calls, key=lambda value: (-calls[value], value))[:MOST_VALUES])
