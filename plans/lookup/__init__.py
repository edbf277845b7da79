"""Finding and naming the plans of a session or a workspace, from the cache alone."""
