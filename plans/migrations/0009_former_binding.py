from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0008_attempts_and_sent_files"),
    ]

    operations = [
        migrations.CreateModel(
            name="FormerBinding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=400, verbose_name="source")),
                ("session_id", models.CharField(max_length=300, verbose_name="session id")),
                ("body", models.TextField()),
                ("saved_at", models.DateTimeField(auto_now=True, verbose_name="time")),
            ],
            options={
                "verbose_name": "detached session",
                "verbose_name_plural": "detached sessions",
                "constraints": [models.UniqueConstraint(fields=("source", "session_id"), name="one_former_binding")],
            },
        ),
    ]
