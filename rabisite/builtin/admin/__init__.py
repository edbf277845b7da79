"""Where people create and edit the built-in Manager's personas and plans."""

from rabisite.builtin.admin import personas, plans, records

__all__ = ["personas", "plans", "records"]
