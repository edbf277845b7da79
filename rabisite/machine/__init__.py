"""Files, processes and git on one computer. Nothing here uses the database."""
