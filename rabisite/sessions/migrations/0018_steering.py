import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("host", "0017_lean_hosts_and_sessions"),
    ]

    operations = [
        migrations.AddField(
            model_name="message",
            name="attachments",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="message",
            name="command",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="message",
            name="is_kept_back",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="message",
            name="is_urgent",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="run",
            name="draft",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="run",
            name="draft_key",
            field=models.CharField(blank=True, editable=False, max_length=32),
        ),
        migrations.AddField(
            model_name="run",
            name="idle_since",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="is_leaving",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="turn",
            name="is_unprompted",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="whereabouts",
            name="run_settings",
            field=models.JSONField(default=dict),
        ),
        migrations.AddField(
            model_name="whereabouts",
            name="slash_commands",
            field=models.JSONField(default=list),
        ),
        migrations.CreateModel(
            name="Offer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("prompt", models.TextField(editable=False)),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("taken", "Taken"), ("settled", "Settled")],
                        default="waiting",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("took_pictures", models.BooleanField(default=False, editable=False)),
                ("fault", models.CharField(blank=True, max_length=20, verbose_name="cause")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("is_uncertain", models.BooleanField(default=False, editable=False)),
                (
                    "run",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="offers",
                        to="host.run",
                    ),
                ),
            ],
            options={
                "verbose_name": "prompt for a running agent",
                "verbose_name_plural": "prompts for running agents",
            },
        ),
    ]
