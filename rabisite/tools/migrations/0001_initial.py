from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="HookRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_index=True, verbose_name="time")),
                ("source", models.CharField(blank=True, max_length=400, verbose_name="source")),
                ("session_id", models.CharField(max_length=300, verbose_name="session id")),
                ("turn", models.IntegerField(verbose_name="turn")),
                ("stage", models.CharField(max_length=20, verbose_name="stage")),
                ("tool_name", models.CharField(blank=True, max_length=100, verbose_name="tool")),
                ("call_id", models.CharField(blank=True, max_length=100, verbose_name="tool call")),
                ("duration_ms", models.IntegerField(verbose_name="duration (ms)")),
                ("status_code", models.IntegerField(default=0, verbose_name="HTTP status")),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("passed", "Passed"),
                            ("blocked", "Denied the tool"),
                            ("continued", "Continued the turn"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=10,
                        verbose_name="outcome",
                    ),
                ),
                ("is_uncertain", models.BooleanField(default=False, verbose_name="uncertain")),
                ("cause", models.CharField(blank=True, max_length=30, verbose_name="cause")),
            ],
            options={
                "verbose_name": "hook record",
                "verbose_name_plural": "hook records",
            },
        ),
    ]
