import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0003_session_kinds"),
    ]

    operations = [
        migrations.CreateModel(
            name="ArchiveSession",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=300, unique=True, verbose_name="session id")),
                ("seq", models.BigIntegerField(default=-1, verbose_name="last event")),
                ("source", models.CharField(blank=True, max_length=400, verbose_name="source")),
                ("role_id", models.CharField(blank=True, max_length=300, verbose_name="persona id")),
                ("plan_id", models.CharField(blank=True, max_length=300, verbose_name="plan id")),
                ("step_id", models.CharField(blank=True, max_length=300, verbose_name="step id")),
            ],
            options={
                "verbose_name": "selected step",
                "verbose_name_plural": "selected steps",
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
            name="ArchiveItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=400, verbose_name="source")),
                ("item_id", models.CharField(max_length=100, unique=True, verbose_name="id")),
                ("session_id", models.CharField(max_length=300, verbose_name="session id")),
                (
                    "kind",
                    models.CharField(
                        choices=[("attachment", "Attachment"), ("changes", "Changed files")],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                ("role_id", models.CharField(blank=True, max_length=300, verbose_name="persona id")),
                ("plan_id", models.CharField(blank=True, max_length=300, verbose_name="plan id")),
                ("step_id", models.CharField(blank=True, max_length=300, verbose_name="step id")),
                ("seq", models.BigIntegerField(default=-1, editable=False)),
                ("index", models.IntegerField(default=0, editable=False)),
                ("name", models.TextField(blank=True, verbose_name="name")),
                ("mime_type", models.TextField(blank=True, verbose_name="type")),
                ("size", models.BigIntegerField(default=0, verbose_name="size")),
                ("sha256", models.CharField(blank=True, editable=False, max_length=64)),
                ("resources", models.TextField(default="[]", verbose_name="Changed files")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("unassigned", "Awaits a plan"),
                            ("waiting", "Waiting"),
                            ("uncertain", "Uncertain"),
                            ("stuck", "Stuck"),
                            ("done", "Done"),
                            ("kept", "Kept in rabisite only"),
                            ("dismissed", "Dismissed"),
                        ],
                        default="waiting",
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("needs_choice", models.BooleanField(default=False, editable=False)),
                (
                    "obstacle",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("too_many", "The plan already has 8 attachments, which is the Manager's limit."),
                            ("no_room", "The plan's attachments would be over 25 MiB, which is the Manager's limit."),
                            ("too_large", "The file is larger than the limit for archiving."),
                            ("no_plan", "The plan is gone."),
                            ("no_file", "The file could not be read from the agent host."),
                            ("refused", "The Manager did not take it."),
                            ("unconfirmed", "The upload may or may not have arrived, and the plan does not show it."),
                        ],
                        max_length=20,
                        verbose_name="cause",
                    ),
                ),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("refusals", models.IntegerField(default=0, editable=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="created")),
                ("due_at", models.DateTimeField(editable=False, null=True)),
            ],
            options={
                "verbose_name": "archived resource",
                "verbose_name_plural": "archived resources",
                "ordering": ["pk"],
                "indexes": [
                    models.Index(fields=["state", "source"], name="plans_archi_state_1d7dd6_idx"),
                    models.Index(fields=["source", "role_id", "plan_id"], name="plans_archi_source_5974a4_idx"),
                ],
            },
        ),
    ]
