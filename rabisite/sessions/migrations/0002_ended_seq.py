from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("host", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="session",
            name="ended_seq",
            field=models.BigIntegerField(editable=False, null=True),
        ),
    ]
