from typing import Any

from django.db import migrations, models


def project(**options: Any) -> Any:
    return models.ForeignKey("projects.project", models.CASCADE, related_name="+", db_index=False, **options)


def ask_for_rebuild(apps: Any, schema_editor: Any) -> None:
    """Stored verdicts get their labels when they are saved again."""
    apps.get_model("conversations", "AnalysisVersion").objects.exclude(version="").update(version="without labels")


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0017_sent_origins"),
        ("projects", "0005_masking_key"),
    ]

    operations = [
        *(
            migrations.AlterField(model_name=name, name="labels", field=models.BigIntegerField())
            for name in ("conversationsums", "hoursums", "storedverdict")
        ),
        migrations.AddIndex(
            model_name="hoursums",
            index=models.Index(condition=models.Q(("labels__gt", 0)), fields=["labels"], name="hours_by_labels"),
        ),
        migrations.CreateModel(
            name="LabelName",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project", project()),
                ("name", models.TextField()),
                ("in_sets", models.BooleanField(default=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("project", "name"), name="one_row_per_label_name")]
            },
        ),
        migrations.CreateModel(
            name="SetLabel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("project", project()),
                ("label_set", models.BigIntegerField()),
                ("name", models.TextField()),
                ("value", models.TextField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("label_set", "name"), name="one_value_per_name")],
                "indexes": [models.Index(fields=["project", "name", "value"], name="sets_by_label")],
            },
        ),
        migrations.CreateModel(
            name="LabelSums",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("project", project()),
                ("name", models.TextField()),
                ("value", models.TextField()),
                ("calls", models.IntegerField()),
                ("misses", models.IntegerField()),
                ("errors", models.IntegerField()),
                ("billed", models.IntegerField()),
                ("priced", models.IntegerField()),
                ("unpriced", models.IntegerField()),
                ("estimated", models.IntegerField()),
                ("with_bodies", models.IntegerField()),
                ("follows", models.IntegerField()),
                ("flips_back", models.IntegerField()),
                ("other_misses", models.IntegerField()),
                ("uncached", models.BigIntegerField()),
                ("read", models.BigIntegerField()),
                ("written", models.BigIntegerField()),
                ("written_1h", models.BigIntegerField()),
                ("output", models.BigIntegerField()),
                ("paid_again", models.BigIntegerField()),
                ("written_again", models.BigIntegerField()),
                ("uncached_again", models.BigIntegerField()),
                ("cost_nano", models.BigIntegerField()),
                ("avoidable_nano", models.BigIntegerField()),
                ("hour_offset_nano", models.BigIntegerField()),
                ("read_nano", models.BigIntegerField()),
                ("first_written_nano", models.BigIntegerField()),
                ("again_nano", models.BigIntegerField()),
                ("new_uncached_nano", models.BigIntegerField()),
                ("output_nano", models.BigIntegerField()),
                ("hour_saves_nano", models.BigIntegerField()),
                ("hour_adds_nano", models.BigIntegerField()),
                ("hour_paid_nano", models.BigIntegerField()),
                ("hour_kept_nano", models.BigIntegerField()),
                ("gaps_1m", models.IntegerField()),
                ("gaps_5m", models.IntegerField()),
                ("gaps_15m", models.IntegerField()),
                ("gaps_1h", models.IntegerField()),
                ("gaps_longer", models.IntegerField()),
                ("expiries_1m", models.IntegerField()),
                ("expiries_5m", models.IntegerField()),
                ("expiries_15m", models.IntegerField()),
                ("expiries_1h", models.IntegerField()),
                ("expiries_longer", models.IntegerField()),
            ],
            options={"indexes": [models.Index(fields=["project", "name", "value"], name="sums_by_label")]},
        ),
        migrations.CreateModel(
            name="CallLabel",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "verdict", "label", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("project", project(db_constraint=False)),
                (
                    "verdict",
                    models.ForeignKey(
                        "conversations.storedverdict",
                        models.DO_NOTHING,
                        related_name="own_labels",
                        db_index=False,
                        db_constraint=False,
                    ),
                ),
                (
                    "label",
                    models.ForeignKey(
                        "conversations.labelsums",
                        models.DO_NOTHING,
                        related_name="+",
                        db_index=False,
                        db_constraint=False,
                    ),
                ),
            ],
            options={"indexes": [models.Index(fields=["label", "verdict"], name="calls_by_label")]},
        ),
        migrations.RunPython(ask_for_rebuild, migrations.RunPython.noop),
    ]
