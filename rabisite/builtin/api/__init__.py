"""The built-in Manager's HTTP routes."""
