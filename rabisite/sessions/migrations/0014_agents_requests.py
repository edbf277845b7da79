from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("host", "0013_ordered_inbox"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="request",
            name="one_request",
        ),
        migrations.RemoveIndex(
            model_name="request",
            name="requests_by_state",
        ),
        migrations.RemoveField(
            model_name="request",
            name="plan_id",
        ),
        migrations.RemoveField(
            model_name="request",
            name="role_id",
        ),
        migrations.RemoveField(
            model_name="request",
            name="source",
        ),
        migrations.AlterField(
            model_name="request",
            name="kind",
            field=models.CharField(
                choices=[("question", "Question"), ("permission", "Permission"), ("review", "Proposed plan")],
                max_length=20,
                verbose_name="kind",
            ),
        ),
        migrations.AlterField(
            model_name="request",
            name="session_id",
            field=models.CharField(db_index=True, max_length=300, verbose_name="session id"),
        ),
        migrations.AlterField(
            model_name="request",
            name="state",
            field=models.CharField(
                choices=[
                    ("open", "Waits for your answer"),
                    ("sending", "Sending"),
                    ("answered", "Answered"),
                    ("elsewhere", "Answered elsewhere"),
                    ("withdrawn", "Withdrawn"),
                ],
                db_index=True,
                max_length=10,
                verbose_name="state",
            ),
        ),
        migrations.AddField(
            model_name="message", name="was_handed", field=models.BooleanField(default=False, editable=False)
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.UniqueConstraint(fields=("fingerprint", "session_id"), name="one_agent_request"),
        ),
    ]
