from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0020_upload_labels"),
    ]

    operations = [
        migrations.AddField(
            model_name="expiredhour",
            name="is_demo",
            field=models.BooleanField(default=False),
        ),
    ]
