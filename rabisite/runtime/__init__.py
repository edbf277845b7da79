"""What every room stands on: settings, background tasks, live updates and safe text."""
