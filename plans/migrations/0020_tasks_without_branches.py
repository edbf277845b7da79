from django.db import migrations

MOVED = ("branch_name", "conflicts", "is_discarded", "merged_at", "merged_commit", "target", "worktree")


class Migration(migrations.Migration):
    dependencies = [("plans", "0019_move_branches")]
    operations = [migrations.RemoveField(model_name="task", name=each) for each in MOVED]
