"""What the filter bar's menus offer. Each is fetched when it is opened, so that no page waits for them."""

from functools import partial

from django.db.models import Max, Q, Sum

from inspector.conversations.models import HourSums, LabelSums, SetLabel
from inspector.conversations.pages.filter_bar import Address, Link
from inspector.conversations.storage.applications import titles_of
from inspector.conversations.storage.groups import grouped
from inspector.conversations.storage.selected import summed_rows
from inspector.engine.calls.call import APP_LABEL
from inspector.engine.reports.affected import label_order
from inspector.engine.reports.selection import BY_APPLICATION, BY_DAY, BY_MODEL, Selection
from inspector.projects.models import Project

_MOST_CHOICES = 30
_MOST_OF_A_LABEL = 4
_BUILT_IN = (BY_APPLICATION, BY_MODEL, BY_DAY)


def applications(project: Project, address: Address) -> list[Link]:
    """All `app` labels, and then the dearest applications that have none."""
    apps = sorted(value for _, value in _values(project, Q(name=APP_LABEL), _MOST_CHOICES))
    others = grouped(project, Selection(labels=((APP_LABEL, ""),)), BY_APPLICATION, _MOST_CHOICES).top
    titles = titles_of(project, [*apps, *others])
    return _one_of(address, BY_APPLICATION, address.filters.selection.application, {"": "All applications"} | titles)


def models(project: Project, address: Address) -> list[Link]:
    used = HourSums.objects.filter(project=project).exclude(model="").values_list("model").annotate(all=Sum("calls"))
    names = sorted(name for name, _ in used.order_by("-all")[:_MOST_CHOICES])
    return _one_of(address, BY_MODEL, address.filters.selection.model, {"": "All models"} | {one: one for one in names})


def groupings(project: Project, address: Address) -> list[Link]:
    names = {name: name for name in (*_BUILT_IN, *_label_names(project))}
    return _one_of(address, "by", address.filters.by, {"": "Nothing"} | names)


def labels(project: Project, address: Address, typed: str) -> list[Link]:
    """A few values of each label, or those that hold the typed text. `customer=ced` looks in one label only."""
    name, equals, part = typed.partition("=")
    values = partial(_values, project, application=address.filters.selection.application)
    if equals:
        found = values(Q(name=name.strip(), value__icontains=part.strip()), _MOST_CHOICES)
    elif typed:
        found = values(Q(name__icontains=typed) | Q(value__icontains=typed), _MOST_CHOICES)
    else:
        found = [label for one in _label_names(project) for label in values(Q(name=one), _MOST_OF_A_LABEL)]
    return [Link(*label, address.adding(*label), label in address.filters.selection.labels) for label in found]


def _one_of(address: Address, parameter: str, chosen: str, texts: dict[str, str]) -> list[Link]:
    return [Link("", text, address.setting(**{parameter: key}), key == chosen) for key, text in texts.items()]


def _label_names(project: Project) -> list[str]:
    tables = (SetLabel.objects.filter(project=project), LabelSums.objects.filter(project=project))
    names = {
        name for rows in tables for (name,) in rows.values_list("name").order_by("name").distinct()[:_MOST_CHOICES]
    }
    return sorted(names - {APP_LABEL, *_BUILT_IN}, key=label_order)[:_MOST_CHOICES]


def _values(project: Project, wanted: Q, most: int, application: str = "") -> list[tuple[str, str]]:
    """The latest of those in sets, as far as the application has them, and the dearest of the others."""
    members = SetLabel.objects.filter(wanted, project=project)
    if application:
        members = members.filter(
            label_set__in=summed_rows(project, Selection(application=application)).values("labels")
        )
    in_sets = members.values_list("name", "value").annotate(latest=Max("pk"))
    per_call = LabelSums.objects.filter(wanted, project=project).values_list("name", "value")
    return [*(row[:2] for row in in_sets.order_by("-latest")[:most]), *per_call.order_by("-cost_nano")[:most]][:most]
