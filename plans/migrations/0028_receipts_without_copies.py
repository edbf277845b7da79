from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("plans", "0027_link_receipts")]

    operations = [
        migrations.RemoveField(model_name="receipt", name=name) for name in ("state", "fault", "detail", "deadline")
    ]
