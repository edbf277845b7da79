import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("host", "0014_agents_requests"), ("plans", "0025_move_plan_requests")]

    operations = [
        migrations.AddField(
            model_name="receipt",
            name="kind",
            field=models.CharField(
                choices=[("rule", "Rule"), ("start", "Start"), ("inherited", "Inherited")],
                default="rule",
                editable=False,
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="message",
            field=models.OneToOneField(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="host.message",
            ),
        ),
        migrations.AlterField(
            model_name="receipt",
            name="action",
            field=models.CharField(
                blank=True,
                choices=[("inspect", "Check and update the plan only"), ("continue", "Go on with authorised work")],
                max_length=10,
                verbose_name="The agent may",
            ),
        ),
        migrations.AlterField(
            model_name="receipt",
            name="condition",
            field=models.CharField(
                blank=True,
                choices=[
                    ("changed", "The plan has changed"),
                    ("feedback", "Your feedback has not reached it"),
                    ("due", "The plan is due"),
                ],
                max_length=10,
                verbose_name="Send when",
            ),
        ),
        migrations.AlterField(
            model_name="receipt",
            name="fingerprint",
            field=models.CharField(editable=False, max_length=64, null=True),
        ),
    ]
