from rabisite.host.models.messages import Message, message_changed
from rabisite.host.models.requests import Request
from rabisite.host.models.runs import Run
from rabisite.host.models.sessions import Host, Session
from rabisite.host.models.turns import Span, Turn
from rabisite.host.models.usage import Bookmark, ModelReply, Spending

__all__ = [
    "Bookmark",
    "Host",
    "Message",
    "ModelReply",
    "Request",
    "Run",
    "Session",
    "Span",
    "Spending",
    "Turn",
    "message_changed",
]
