"""What a project's applications are called."""

from collections.abc import Iterable

from django.db.models import Max, Min

from inspector.conversations.models import IN_TIME_INDEX, HourSums
from inspector.conversations.storage.labels import label_sets
from inspector.conversations.storage.remaining import fullest_call
from inspector.conversations.storage.store import CALLS_A_QUERY, VERDICT_ORDER, Store, batches
from inspector.engine.applications.names import Application, application_of, key_of_id, told_apart
from inspector.engine.calls.call import APP_LABEL, Call
from inspector.engine.reports.monthly import HOUR
from inspector.projects.models import Project


def stored_applications(store: Store, keys: Iterable[int]) -> dict[int, Application]:
    """Each is named after its first call. One whose calls have all expired has only its label or its id."""
    found: list[Application] = []
    for some in batches(set(keys), CALLS_A_QUERY):
        hours = HourSums.objects.filter(project=store.project, application__in=some)
        found += _named_by_calls(store, some)
        sets = dict(hours.exclude(application__in=[one.key for one in found]).values_list("application", "labels"))
        labels = label_sets(sets.values())
        found += [Application(key, labels[pk].get(APP_LABEL, ""), "").without_words() for key, pk in sets.items()]
    return told_apart(found)


def titles_of(project: Project, asked: list[str]) -> dict[str, str]:
    """For applications' ids. Any other text, such as an `app` label, is its own title."""
    keys = [key for key in map(key_of_id, asked) if key is not None]
    titles = {one.id: one.title for one in stored_applications(Store(project), keys).values()}
    return {text: titles.get(text, text) for text in asked}


def _named_by_calls(store: Store, keys: list[int]) -> list[Application]:
    """Verdicts have no index by application, so the sums tell between which hours to look."""
    hours = HourSums.objects.filter(project=store.project, application__in=keys)
    spans = hours.values_list("application").annotate(Min("hour"), Max("hour"))
    in_order = store.verdict_rows().filter(IN_TIME_INDEX).order_by(*VERDICT_ORDER).values_list("pk", flat=True)
    firsts = [
        in_order.filter(application=key, started__gte=first * HOUR, started__lt=(last + 1) * HOUR).first()
        for key, first, last in spans
    ]
    verdicts = store.verdicts(pk__in=[pk for pk in firsts if pk])
    calls = dict(store.calls(verdict.call for verdict in verdicts if verdict.continues is None))
    return [
        application_of(one, calls.get(one.call, Call()) if one.continues is None else fullest_call(store, one))
        for one in verdicts
    ]
