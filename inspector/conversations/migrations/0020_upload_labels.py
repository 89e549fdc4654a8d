from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0019_expired_hours"),
    ]

    operations = [
        migrations.AddField(
            model_name="upload",
            name="labels",
            field=models.JSONField(default=dict),
        ),
    ]
