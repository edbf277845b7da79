from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("plans", "0001_initial")]

    operations = [
        migrations.RunSQL(
            "CREATE VIRTUAL TABLE plans_search USING fts5(tokens, tokenize=ascii, columnsize=0)",
            "DROP TABLE plans_search",
        )
    ]
