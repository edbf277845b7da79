"""Sessions that only an external Manager can reach."""
