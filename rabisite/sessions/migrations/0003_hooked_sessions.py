from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("host", "0002_ended_seq"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="context_key",
            field=models.CharField(blank=True, editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="session",
            name="transcript",
            field=models.TextField(blank=True, editable=False),
        ),
    ]
