"""The two lists of the home page: what needs the user, and every session."""
