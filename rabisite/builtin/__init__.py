"""The built-in Manager: a small, persistent one behind the newer Manager's HTTP contract."""
