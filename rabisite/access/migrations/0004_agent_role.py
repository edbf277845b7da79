from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("access", "0003_roles")]

    operations = [
        migrations.AddField(
            model_name="token",
            name="agent_digest",
            field=models.CharField(blank=True, default="", editable=False, max_length=64),
        ),
        migrations.AlterField(
            model_name="token",
            name="role",
            field=models.IntegerField(
                choices=[(0, "Agent"), (1, "Viewer"), (2, "Operator"), (3, "Admin")], default=2, verbose_name="role"
            ),
        ),
    ]
