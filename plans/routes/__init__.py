"""The reference plugin's routes, in its shapes, for programs."""
