import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Prompt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("prompt_id", models.CharField(max_length=300, unique=True, verbose_name="id")),
                ("session_id", models.CharField(max_length=300, verbose_name="session id")),
                ("digest", models.CharField(editable=False, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("sending", "Sending"),
                            ("done", "Done"),
                            ("refused", "Refused"),
                            ("uncertain", "Uncertain"),
                        ],
                        db_index=True,
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("fault", models.CharField(blank=True, max_length=20, verbose_name="cause")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("started_at", models.DateTimeField(verbose_name="started")),
                ("deadline", models.DateTimeField(editable=False)),
            ],
            options={
                "verbose_name": "queued prompt",
                "verbose_name_plural": "queued prompts",
            },
        ),
        migrations.CreateModel(
            name="Host",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent_type", models.CharField(default="dsh", max_length=20, verbose_name="kind")),
                ("home", models.TextField(blank=True, verbose_name="folder")),
                ("token_digest", models.CharField(blank=True, editable=False, max_length=64)),
                ("target", models.TextField(blank=True, verbose_name="Manager")),
                ("origins", models.TextField(blank=True, verbose_name="addresses")),
                ("bridge_version", models.CharField(blank=True, max_length=100, verbose_name="bridge version")),
                ("executable", models.TextField(blank=True, verbose_name="program")),
                ("instance", models.CharField(blank=True, editable=False, max_length=100)),
                ("cursor", models.BigIntegerField(default=0, editable=False)),
                ("listed", models.BooleanField(default=False, verbose_name="sessions read")),
                ("connected_until", models.DateTimeField(editable=False, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="created")),
                (
                    "objection",
                    models.CharField(
                        blank=True,
                        choices=[
                            (
                                "protocol",
                                "The bridge is of another version. Run `rabisite install-bridge`, then restart DSH.",
                            ),
                            ("second", "A second DSH with the same DSH_HOME tried to connect, and was refused."),
                            ("malformed", "The bridge sent a malformed message, and was disconnected."),
                            ("too_large", "The bridge sent an oversized message, and was disconnected."),
                        ],
                        max_length=20,
                        verbose_name="last refusal",
                    ),
                ),
            ],
            options={
                "verbose_name": "host",
                "verbose_name_plural": "hosts",
                "ordering": ["pk"],
                "constraints": [models.UniqueConstraint(fields=("agent_type", "home", "target"), name="one_host")],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=300, unique=True, verbose_name="session id")),
                ("title", models.TextField(blank=True, verbose_name="title")),
                ("cwd", models.TextField(blank=True, verbose_name="workspace")),
                ("workspace", models.TextField(blank=True, editable=False)),
                (
                    "reported",
                    models.CharField(
                        choices=[
                            ("idle", "Idle"),
                            ("busy", "Working"),
                            ("waiting", "Waits for your answer"),
                            ("archived", "Archived"),
                            ("unknown", "State unknown"),
                        ],
                        default="idle",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("is_blank", models.BooleanField(default=False, verbose_name="has no turn yet")),
                ("turns", models.IntegerField(default=0, verbose_name="completed turns")),
                ("ending", models.CharField(blank=True, max_length=30, verbose_name="last turn")),
                ("ending_code", models.CharField(blank=True, max_length=100, verbose_name="error code")),
                ("ended_at", models.DateTimeField(null=True, verbose_name="last turn ended")),
                ("asked_at", models.DateTimeField(editable=False, null=True)),
                ("seq", models.BigIntegerField(default=-1, verbose_name="last event")),
                ("resource_seq", models.BigIntegerField(db_index=True, default=-1, editable=False)),
                ("updated_at", models.DateTimeField(null=True, verbose_name="updated")),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sessions",
                        to="host.host",
                        verbose_name="host",
                    ),
                ),
            ],
            options={
                "verbose_name": "session",
                "verbose_name_plural": "sessions",
            },
        ),
    ]
