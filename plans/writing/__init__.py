"""The one service that writes plans to the Manager."""
