"""A person changes a plan in the panel, beside an agent that may be changing it too."""
