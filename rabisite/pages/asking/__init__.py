"""An agent's request, drawn so that it can be judged."""
