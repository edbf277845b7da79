from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("recap", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="sidecar",
            name="is_asked",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="sidecar",
            name="writing_until",
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
