import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("host", "0005_prompts_are_messages"),
    ]

    operations = [
        migrations.CreateModel(
            name="Request",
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
            },
        ),
        migrations.AlterModelOptions(
            name="message",
            options={"verbose_name": "message", "verbose_name_plural": "messages"},
        ),
        migrations.AddField(
            model_name="message",
            name="attempt",
            field=models.IntegerField(default=1, verbose_name="attempts"),
        ),
        migrations.AddField(
            model_name="message",
            name="body",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="message",
            name="delivery_id",
            field=models.CharField(db_index=True, default="", editable=False, max_length=300),
            preserve_default=False,
        ),
        migrations.AddField(
            model_name="message",
            name="feedback_id",
            field=models.CharField(blank=True, max_length=300, verbose_name="feedback id"),
        ),
        migrations.AddField(
            model_name="message",
            name="kind",
            field=models.CharField(
                choices=[("decision", "Decision"), ("answer", "Answer"), ("comment", "Comment"), ("prompt", "Prompt")],
                default="prompt",
                max_length=10,
                verbose_name="kind",
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="may_resend",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="message",
            name="place",
            field=models.CharField(
                blank=True,
                choices=[
                    ("queue", "Queue"),
                    ("stopped", "Stopped"),
                    ("conversation", "Conversation"),
                    ("unanswered", "Unanswered"),
                ],
                editable=False,
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="message",
            name="plan_id",
            field=models.CharField(blank=True, max_length=300, verbose_name="plan id"),
        ),
        migrations.AddField(
            model_name="message",
            name="role_id",
            field=models.CharField(blank=True, max_length=300, verbose_name="persona id"),
        ),
        migrations.AddField(
            model_name="message",
            name="sender",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="message",
            name="source",
            field=models.CharField(blank=True, max_length=400, verbose_name="source"),
        ),
        migrations.AddField(
            model_name="session",
            name="shown_steps",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="spoke_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AlterField(
            model_name="message",
            name="session_id",
            field=models.CharField(blank=True, max_length=300, verbose_name="session id"),
        ),
        migrations.AlterField(
            model_name="message",
            name="state",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("sending", "Sending"),
                    ("handed", "Handed over"),
                    ("received", "Delivered"),
                    ("refused", "Refused"),
                    ("withdrawn", "Withdrawn"),
                    ("uncertain", "Uncertain"),
                ],
                db_index=True,
                max_length=10,
                verbose_name="state",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["source", "role_id", "plan_id"], name="messages_of_a_plan"),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.UniqueConstraint(
                fields=("source", "role_id", "plan_id", "fingerprint"), name="one_request"
            ),
        ),
    ]
