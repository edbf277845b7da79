from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("host", "0018_steering")]

    operations = [
        migrations.AddField(
            model_name="session",
            name="stored_doing",
            field=models.JSONField(default=dict, editable=False),
        ),
    ]
