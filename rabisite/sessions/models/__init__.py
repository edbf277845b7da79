from rabisite.sessions.models.hosts import Host, Machine
from rabisite.sessions.models.messages import Message, message_changed
from rabisite.sessions.models.requests import Request
from rabisite.sessions.models.runs import Offer, Run
from rabisite.sessions.models.sessions import Session, Whereabouts
from rabisite.sessions.models.turns import Span, Turn
from rabisite.sessions.models.usage import Bookmark, ModelReply, Spending
