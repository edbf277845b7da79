import django.db.models.deletion
from django.db import migrations, models

_MOVED = {
    "host": ("token_digest", "origins", "bridge_version", "executable", "instance", "cursor", "process", "objection"),
    "session": (
        "transcript",
        "transcript_size",
        "process",
        "agent_session_id",
        "listening_until",
        "context_key",
        "shown_steps",
    ),
    "run": ("is_stopping",),
}


class Migration(migrations.Migration):
    dependencies = [("host", "0016_hosts_on_machines")]

    operations = [
        *(migrations.RemoveField(model, name) for model, names in _MOVED.items() for name in names),
        migrations.AlterField("host", "agent_type", models.CharField(max_length=20, verbose_name="kind")),
        migrations.AlterField(
            "host",
            "machine",
            models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="hosts",
                to="host.machine",
                verbose_name="machine",
            ),
        ),
        migrations.AddConstraint(
            "host",
            models.UniqueConstraint(fields=("machine", "agent_type", "variant", "home", "target"), name="one_host"),
        ),
    ]
