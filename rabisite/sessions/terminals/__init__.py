"""Sessions in the user's own terminals. Hooks report them, and the site looks for what no hook reports."""
