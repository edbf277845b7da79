"""Finding plans: the workspace dialog, and the search over all plans."""
