import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0004_archive"),
    ]

    operations = [
        migrations.CreateModel(
            name="Brake",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_stopped", models.BooleanField(default=False, verbose_name="stopped by a person")),
                ("is_paused", models.BooleanField(default=False, verbose_name="paused after failed turns")),
                ("failures", models.IntegerField(default=0, verbose_name="failed turns in a row")),
            ],
            options={
                "verbose_name": "stop-all switch",
                "verbose_name_plural": "stop-all switch",
            },
        ),
        migrations.AlterField(
            model_name="listing",
            name="need",
            field=models.CharField(
                blank=True,
                choices=[
                    ("approval", "Approval"),
                    ("question", "Question"),
                    ("asking", "Question"),
                    ("failed", "Turn failed"),
                    ("uncertain", "Uncertain"),
                    ("stalled", "Stalled"),
                    ("undelivered", "Not delivered"),
                    ("unheeded", "No reaction"),
                    ("stuck", "Not archived"),
                    ("overdue", "Overdue"),
                    ("blocked", "Blocked"),
                    ("conflict", "Multiple plans"),
                ],
                max_length=20,
                verbose_name="needs the user",
            ),
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=400, verbose_name="source")),
                ("role_id", models.CharField(max_length=300, verbose_name="persona id")),
                ("path", models.CharField(max_length=1000, verbose_name="workspace")),
                ("workspace", models.CharField(editable=False, max_length=1000)),
                ("enabled", models.BooleanField(default=False, verbose_name="Advance automatically")),
                (
                    "events",
                    models.BooleanField(default=True, verbose_name="After changes, feedback and finished turns"),
                ),
                ("startup", models.BooleanField(default=False, verbose_name="When rabisite or the Manager starts")),
                ("due", models.BooleanField(default=False, verbose_name="Every minute, for plans that are due")),
                ("dry_run", models.BooleanField(default=False, verbose_name="Dry run: record, but send nothing")),
                (
                    "daily_budget",
                    models.IntegerField(
                        default=50,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100000),
                        ],
                        verbose_name="Sends in 24 hours",
                    ),
                ),
                ("quiet_from", models.TimeField(blank=True, null=True, verbose_name="Quiet from")),
                ("quiet_until", models.TimeField(blank=True, null=True, verbose_name="Quiet until")),
                ("time_zone", models.CharField(default="UTC", max_length=60, verbose_name="Time zone")),
                ("revision", models.IntegerField(default=0, editable=False)),
                ("statuses_body", models.TextField(default="[]", editable=False)),
                ("rabi_advances", models.BooleanField(default=False, editable=False)),
            ],
            options={
                "verbose_name": "advancement rules",
                "verbose_name_plural": "advancement rules",
                "constraints": [models.UniqueConstraint(fields=("source", "role_id", "workspace"), name="one_policy")],
            },
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=400, verbose_name="source")),
                ("receipt_id", models.CharField(max_length=60, unique=True, verbose_name="id")),
                ("role_id", models.CharField(max_length=300, verbose_name="persona id")),
                ("plan_id", models.CharField(max_length=300, verbose_name="plan id")),
                ("workspace", models.CharField(max_length=1000, verbose_name="workspace")),
                ("session_id", models.CharField(max_length=300, verbose_name="session id")),
                ("status", models.CharField(max_length=100, verbose_name="status")),
                (
                    "condition",
                    models.CharField(
                        choices=[
                            ("changed", "The plan has changed"),
                            ("feedback", "Your feedback has not reached it"),
                            ("due", "The plan is due"),
                        ],
                        max_length=10,
                        verbose_name="Send when",
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("inspect", "Check and update the plan only"),
                            ("continue", "Go on with authorised work"),
                        ],
                        max_length=10,
                        verbose_name="The agent may",
                    ),
                ),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("manual", "By hand"),
                            ("change", "After a change"),
                            ("idle", "After a turn"),
                            ("startup", "At start-up"),
                            ("due", "When due"),
                        ],
                        max_length=10,
                        verbose_name="trigger",
                    ),
                ),
                ("step_id", models.CharField(blank=True, max_length=300, verbose_name="step id")),
                ("fingerprint", models.CharField(editable=False, max_length=64)),
                ("standing", models.CharField(editable=False, max_length=64)),
                ("prompt", models.TextField(verbose_name="Prompt")),
                ("is_dry", models.BooleanField(default=False, verbose_name="Dry run")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("sending", "Sending"),
                            ("accepted", "Sent"),
                            ("uncertain", "Uncertain"),
                            ("refused", "Not sent"),
                            ("recorded", "Dry run"),
                            ("inherited", "Left to Rabi's own advancement"),
                        ],
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("is_open", models.BooleanField(default=False, verbose_name="open")),
                ("fault", models.CharField(blank=True, max_length=20, verbose_name="cause")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("ending", models.CharField(blank=True, max_length=30, verbose_name="turn ended")),
                ("created_at", models.DateTimeField(verbose_name="time")),
                ("counted_at", models.DateTimeField(db_index=True, editable=False)),
                ("deadline", models.DateTimeField(editable=False)),
                ("ended_at", models.DateTimeField(db_index=True, null=True, verbose_name="ended")),
            ],
            options={
                "verbose_name": "dispatch receipt",
                "verbose_name_plural": "dispatch receipts",
                "ordering": ["-created_at"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("source", "role_id", "plan_id", "condition", "fingerprint", "is_dry"),
                        name="one_send_a_change",
                    ),
                    models.UniqueConstraint(
                        condition=models.Q(("is_open", True)), fields=("session_id",), name="one_open_a_session"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Stall",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=400, verbose_name="source")),
                ("role_id", models.CharField(max_length=300, verbose_name="persona id")),
                ("plan_id", models.CharField(max_length=300, verbose_name="plan id")),
                ("standing", models.CharField(editable=False, max_length=64)),
                ("is_holding", models.BooleanField(default=True, verbose_name="holds")),
                ("after_failure", models.BooleanField(default=False, verbose_name="after a failed turn")),
                ("since", models.DateTimeField(verbose_name="time")),
                ("resumptions", models.IntegerField(default=0, editable=False)),
                ("resumed_at", models.DateTimeField(null=True, verbose_name="resumed")),
            ],
            options={
                "verbose_name": "stalled plan",
                "verbose_name_plural": "stalled plans",
                "constraints": [models.UniqueConstraint(fields=("source", "role_id", "plan_id"), name="one_stall")],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("status", models.CharField(max_length=100, verbose_name="status")),
                ("enabled", models.BooleanField(default=False, verbose_name="Use this rule")),
                (
                    "prompt",
                    models.TextField(
                        blank=True, validators=[django.core.validators.MaxLengthValidator(8000)], verbose_name="Prompt"
                    ),
                ),
                (
                    "condition",
                    models.CharField(
                        choices=[
                            ("changed", "The plan has changed"),
                            ("feedback", "Your feedback has not reached it"),
                            ("due", "The plan is due"),
                        ],
                        default="changed",
                        max_length=10,
                        verbose_name="Send when",
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("inspect", "Check and update the plan only"),
                            ("continue", "Go on with authorised work"),
                        ],
                        default="inspect",
                        max_length=10,
                        verbose_name="The agent may",
                    ),
                ),
                (
                    "cooldown_minutes",
                    models.IntegerField(
                        default=10,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="Cooldown (minutes)",
                    ),
                ),
                (
                    "max_runs_per_step",
                    models.IntegerField(
                        default=3,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="Sends for one step",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rules", to="plans.policy"
                    ),
                ),
            ],
            options={
                "verbose_name": "rule",
                "verbose_name_plural": "rules",
                "ordering": ["pk"],
                "constraints": [models.UniqueConstraint(fields=("policy", "status"), name="one_rule_a_status")],
            },
        ),
    ]
