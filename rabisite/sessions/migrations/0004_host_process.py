from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("host", "0003_hooked_sessions"),
    ]

    operations = [
        migrations.AddField(
            model_name="host",
            name="process",
            field=models.CharField(blank=True, editable=False, max_length=64),
        ),
    ]
