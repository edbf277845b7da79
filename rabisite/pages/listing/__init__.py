"""The home page's one list: its sections, their rows, and what each row says."""
