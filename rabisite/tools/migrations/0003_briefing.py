import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agent", "0002_required_persona"), ("host", "0015_machines")]

    operations = [
        migrations.CreateModel(
            name="Briefing",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="host.session",
                    ),
                ),
                ("context_key", models.CharField(blank=True, max_length=64)),
                ("shown_steps", models.JSONField(default=dict)),
            ],
            options={"verbose_name": "briefing", "verbose_name_plural": "briefings"},
        ),
    ]
