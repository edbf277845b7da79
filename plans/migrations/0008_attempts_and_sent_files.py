import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0007_alert"),
    ]

    operations = [
        migrations.AddField(
            model_name="submission",
            name="attempt",
            field=models.IntegerField(default=1, verbose_name="attempts"),
        ),
        migrations.AddField(
            model_name="submission",
            name="owes_message",
            field=models.BooleanField(db_index=True, default=False, editable=False),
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
                    ("dropped", "Request withdrawn"),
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
        migrations.AlterField(
            model_name="submission",
            name="deadline",
            field=models.DateTimeField(editable=False),
        ),
        migrations.CreateModel(
            name="SentFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.IntegerField(verbose_name="order")),
                ("content", models.BinaryField()),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="plans.submission",
                        verbose_name="feedback",
                    ),
                ),
            ],
            options={
                "verbose_name": "sent file",
                "verbose_name_plural": "sent files",
                "constraints": [models.UniqueConstraint(fields=("submission", "position"), name="one_sent_file")],
            },
        ),
    ]
