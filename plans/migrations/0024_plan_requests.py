import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0023_chosen_session"),
    ]

    operations = [
        migrations.CreateModel(
            name="PlanRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=400, verbose_name="source")),
                ("role_id", models.CharField(max_length=300, verbose_name="persona id")),
                ("plan_id", models.CharField(max_length=300, verbose_name="plan id")),
                ("fingerprint", models.CharField(editable=False, max_length=20)),
                (
                    "kind",
                    models.CharField(
                        choices=[("approval", "Approval"), ("question", "Question")], max_length=20, verbose_name="kind"
                    ),
                ),
                ("content", models.TextField(verbose_name="text")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("ahead", "Not reached yet"),
                            ("open", "Waits for your answer"),
                            ("answered", "Answered"),
                            ("elsewhere", "Answered elsewhere"),
                            ("replaced", "Replaced"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=10,
                        verbose_name="state",
                    ),
                ),
                ("verdict", models.CharField(blank=True, max_length=20, verbose_name="Decision")),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="updated")),
                ("needs_notice", models.BooleanField(db_index=True, default=False, editable=False)),
            ],
            options={
                "verbose_name": "request",
                "verbose_name_plural": "requests",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("source", "role_id", "plan_id", "fingerprint"), name="one_plan_request"
                    )
                ],
            },
        ),
    ]
