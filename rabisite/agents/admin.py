from rabisite.agents.models import Bridge
from rabisite.runtime.admin import read_only

read_only(Bridge, list_display=["__str__", "origins", "version", "objection"])
