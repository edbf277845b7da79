import django.db.models.deletion
from django.db import migrations, models

CASCADE = django.db.models.deletion.CASCADE


class Migration(migrations.Migration):
    dependencies = [("host", "0014_agents_requests")]

    operations = [
        migrations.CreateModel(
            name="Machine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_here", models.BooleanField(default=False, verbose_name="the site runs on it")),
                ("name", models.TextField(blank=True, verbose_name="name")),
            ],
            options={
                "verbose_name": "machine",
                "verbose_name_plural": "machines",
                "constraints": [models.UniqueConstraint(fields=("is_here", "name"), name="one_machine_a_name")],
            },
        ),
        migrations.CreateModel(
            name="Whereabouts",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        on_delete=CASCADE,
                        primary_key=True,
                        related_name="whereabouts",
                        serialize=False,
                        to="host.session",
                    ),
                ),
                ("is_run_by_site", models.BooleanField(default=False)),
                ("has_hooks", models.BooleanField(default=False)),
                ("transcript", models.TextField(blank=True)),
                ("transcript_size", models.BigIntegerField(default=-1)),
                ("process", models.JSONField(default=dict)),
                ("agent_session_id", models.TextField(blank=True)),
                ("listening_until", models.DateTimeField(null=True)),
                ("is_stopping", models.BooleanField(default=False)),
            ],
            options={"verbose_name": "whereabouts of a session", "verbose_name_plural": "whereabouts of a session"},
        ),
        migrations.RemoveConstraint("host", "one_host"),
        migrations.AddField(
            "host", "machine", models.ForeignKey(null=True, on_delete=CASCADE, related_name="hosts", to="host.machine")
        ),
        migrations.AddField("host", "variant", models.TextField(blank=True, editable=False)),
        migrations.AddField("host", "is_installed", models.BooleanField(default=False, editable=False)),
        migrations.AddField("host", "edition", models.CharField(blank=True, editable=False, max_length=64)),
    ]
