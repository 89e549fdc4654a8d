"""Existing revisions count as logged now, so that each gets a full period of retention from the upgrade."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.utils import timezone


def start_the_period(apps: Apps, schema_editor: object) -> None:
    apps.get_model("reviews", "Revision").objects.exclude(quoted_ids=[]).update(logged_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0006_co_writers"),
    ]

    operations = [
        migrations.AddField(
            model_name="revision",
            name="logged_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="thread",
            name="call_started",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="thread",
            name="expired_call",
            field=models.BigIntegerField(null=True),
        ),
        migrations.RunPython(start_the_period, migrations.RunPython.noop),
    ]
