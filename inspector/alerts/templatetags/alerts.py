"""What alerts add to other apps' pages."""

from django import template
from django.db.models import QuerySet

from inspector.alerts.destinations import made_by
from inspector.alerts.models import Destination
from inspector.alerts.raising import open_alerts
from inspector.projects.models import Membership, Project, Role

register = template.Library()


@register.simple_tag
def open_alert_count(project: Project) -> int:
    return open_alerts(project).count()


@register.simple_tag
def destinations_to_pause(member: Membership) -> QuerySet[Destination]:
    """If this member leaves, or takes another role."""
    return made_by(member.project, member.user) if member.role == Role.OWNER else Destination.objects.none()
