from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0006_stop_trigger"),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=64, unique=True, verbose_name="key")),
                ("kind", models.CharField(max_length=20, verbose_name="kind")),
                ("attempts", models.IntegerField(default=0, verbose_name="attempts")),
                ("tried_at", models.DateTimeField(null=True, verbose_name="time")),
                ("due_at", models.DateTimeField(verbose_name="next attempt")),
                ("sent_at", models.DateTimeField(null=True, verbose_name="Sent")),
                ("problem", models.CharField(blank=True, max_length=100, verbose_name="problem")),
            ],
            options={
                "verbose_name": "webhook message",
                "verbose_name_plural": "webhook messages",
            },
        ),
    ]
