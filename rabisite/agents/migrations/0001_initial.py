import django.db.models.deletion
from django.db import migrations, models

_OBJECTIONS = [
    ("protocol", "The bridge is of another version. Run `rabisite install-bridge`, then restart DSH."),
    ("second", "A second DSH with the same DSH_HOME tried to connect, and was refused."),
    ("malformed", "The bridge sent a malformed message, and was disconnected."),
    ("too_large", "The bridge sent an oversized message, and was disconnected."),
]


class Migration(migrations.Migration):
    dependencies = [("host", "0015_machines")]

    operations = [
        migrations.CreateModel(
            name="Bridge",
            fields=[
                (
                    "host",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="host.host",
                        verbose_name="host",
                    ),
                ),
                ("token_digest", models.CharField(blank=True, editable=False, max_length=64)),
                ("origins", models.TextField(blank=True, verbose_name="addresses")),
                ("version", models.CharField(blank=True, max_length=100, verbose_name="bridge version")),
                ("executable", models.TextField(blank=True, verbose_name="program")),
                ("instance", models.CharField(blank=True, editable=False, max_length=100)),
                ("cursor", models.BigIntegerField(default=0, editable=False)),
                ("process", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "objection",
                    models.CharField(blank=True, choices=_OBJECTIONS, max_length=20, verbose_name="last refusal"),
                ),
            ],
            options={"verbose_name": "bridge", "verbose_name_plural": "bridges", "ordering": ["pk"]},
        ),
    ]
