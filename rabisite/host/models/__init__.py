from rabisite.host.models.messages import Message, message_changed
from rabisite.host.models.requests import Request
from rabisite.host.models.sessions import Host, Session

__all__ = ["Host", "Message", "Request", "Session", "message_changed"]
