"""What sessions changed in their folders, taken from git."""
