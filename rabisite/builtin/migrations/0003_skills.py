import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("builtin", "0002_feedback_delivery"),
    ]

    operations = [
        migrations.CreateModel(
            name="Skill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "skill_id",
                    models.CharField(
                        help_text="Hosts list it as rabi-persona-id, keeping only a to z and digits.",
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^\\w[\\w.:-]*\\Z", "Use letters, digits and - _ . : only, without spaces."
                            )
                        ],
                        verbose_name="skill id",
                    ),
                ),
                ("title", models.CharField(max_length=200, verbose_name="title")),
                (
                    "summary",
                    models.CharField(
                        help_text="An agent decides by this whether to load it.", max_length=500, verbose_name="summary"
                    ),
                ),
                ("keywords", models.CharField(blank=True, max_length=500, verbose_name="Tags")),
                ("content", models.TextField(max_length=100000, verbose_name="text")),
                ("is_active", models.BooleanField(default=True, verbose_name="enabled")),
                ("updated_at", models.DateTimeField(auto_now=True, verbose_name="updated")),
                (
                    "persona",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="skills",
                        to="builtin.persona",
                        verbose_name="persona",
                    ),
                ),
            ],
            options={
                "verbose_name": "skill",
                "verbose_name_plural": "skills",
                "ordering": ["persona_id", "skill_id"],
                "constraints": [models.UniqueConstraint(fields=("persona", "skill_id"), name="one_skill_id")],
            },
        ),
    ]
