"""Existing experiments count as logged now, so that each gets a full period of retention from the upgrade."""

import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("experiments", "0002_editors"),
    ]

    operations = [
        migrations.AddField(
            model_name="experiment",
            name="after_expiry",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="experiment",
            name="logged_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
    ]
