from rabisite.agents.dsh.models import Bridge

__all__ = ["Bridge"]
