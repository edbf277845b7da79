"""What DSH draws of plans in its own sidebar."""
