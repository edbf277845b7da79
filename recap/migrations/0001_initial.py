import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Absence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=300, unique=True)),
                ("since", models.DateTimeField()),
                ("plans", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Sidecar",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=300, unique=True, verbose_name="session id")),
                ("turn_seq", models.BigIntegerField(null=True, verbose_name="last event")),
                ("text", models.TextField(blank=True, verbose_name="recap")),
                ("at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="time")),
                ("request", models.TextField(blank=True, verbose_name="Last request")),
                ("reply", models.TextField(blank=True, verbose_name="Last reply")),
                ("fault", models.CharField(blank=True, max_length=20, verbose_name="cause")),
                ("detail", models.TextField(blank=True, verbose_name="detail")),
                ("failures", models.IntegerField(default=0, verbose_name="failed attempts")),
                ("retry_at", models.DateTimeField(null=True, verbose_name="next attempt")),
                ("changes", models.JSONField(default=list, editable=False)),
                ("dismissed", models.CharField(blank=True, editable=False, max_length=64)),
                ("saved_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "verbose_name": "recap",
                "verbose_name_plural": "recaps",
            },
        ),
        migrations.CreateModel(
            name="Page",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("session_id", models.CharField(max_length=300)),
                ("client_id", models.CharField(max_length=128)),
                ("seq", models.BigIntegerField()),
                ("is_active", models.BooleanField()),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("session_id", "client_id"), name="one_page")],
            },
        ),
    ]
