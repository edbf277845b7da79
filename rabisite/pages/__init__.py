"""Pages that combine rooms: home and settings."""
