from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("builtin", "0004_feedback_messages"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="feedback",
            name="delivery",
        ),
        migrations.RemoveField(
            model_name="feedback",
            name="delivery_message",
        ),
        migrations.RemoveField(
            model_name="feedback",
            name="session_id",
        ),
    ]
