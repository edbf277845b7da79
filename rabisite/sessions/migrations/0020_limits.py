from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("host", "0019_doing"),
    ]

    operations = [
        migrations.AddField(
            model_name="host",
            name="stored_allowance",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="context_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="context_percent",
            field=models.SmallIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="goes_on_at",
            field=models.DateTimeField(db_index=True, editable=False, null=True),
        ),
        migrations.AddField(
            model_name="session",
            name="is_resumed_by_agent",
            field=models.BooleanField(default=False, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="limit_scope",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="limits_in_a_row",
            field=models.IntegerField(default=0, editable=False),
        ),
        migrations.AddField(
            model_name="session",
            name="resets_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
    ]
