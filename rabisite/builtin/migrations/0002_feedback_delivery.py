from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("builtin", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="feedback",
            name="delivery",
            field=models.CharField(
                choices=[
                    ("record_only", "Recorded only"),
                    ("pending", "Being delivered…"),
                    ("delivered", "Delivered"),
                    ("failed", "Not delivered"),
                ],
                db_index=True,
                default="record_only",
                max_length=20,
                verbose_name="delivery",
            ),
        ),
        migrations.AddField(
            model_name="feedback",
            name="delivery_message",
            field=models.TextField(blank=True, verbose_name="detail"),
        ),
        migrations.AddField(
            model_name="feedback",
            name="session_id",
            field=models.CharField(blank=True, max_length=300, verbose_name="session id"),
        ),
        migrations.AddField(
            model_name="feedback",
            name="updated_at",
            field=models.DateTimeField(null=True, verbose_name="updated"),
        ),
    ]
