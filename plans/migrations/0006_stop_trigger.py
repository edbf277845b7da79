from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0005_advancement"),
    ]

    operations = [
        migrations.AlterField(
            model_name="receipt",
            name="trigger",
            field=models.CharField(
                choices=[
                    ("manual", "By hand"),
                    ("change", "After a change"),
                    ("idle", "After a turn"),
                    ("stop", "When the session stopped"),
                    ("startup", "At start-up"),
                    ("due", "When due"),
                ],
                max_length=10,
                verbose_name="trigger",
            ),
        ),
    ]
