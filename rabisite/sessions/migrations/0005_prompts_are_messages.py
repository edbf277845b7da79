from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("host", "0004_host_process")]

    operations = [
        migrations.RenameModel("Prompt", "Message"),
        migrations.RenameField("Message", "prompt_id", "message_id"),
    ]
