"""Django's own middleware, kept on the event loop unless it has the database to see to.

As they come, each hops to a thread before and after every view, which takes longer than most views do.
"""

from typing import Any

from asgiref.sync import sync_to_async
from django.contrib.auth.middleware import AuthenticationMiddleware
from django.contrib.messages.middleware import MessageMiddleware
from django.contrib.sessions.middleware import SessionMiddleware
from django.middleware.common import CommonMiddleware


class _OnTheLoop:
    """All four prepare a request lazily, so only finishing a response can need a thread."""

    def may_query(self, request: Any) -> bool:
        return False

    async def __acall__(self: Any, request: Any) -> Any:
        response = self.process_request(request) or await self.get_response(request)
        if not hasattr(self, "process_response"):
            return response
        if self.may_query(request):
            return await sync_to_async(self.process_response)(request, response)
        return self.process_response(request, response)


class Sessions(_OnTheLoop, SessionMiddleware):
    def may_query(self, request: Any) -> bool:
        return bool(request.session.modified)


class Messages(_OnTheLoop, MessageMiddleware):
    def may_query(self, request: Any) -> bool:
        return bool(request._messages.used or request._messages.added_new)


class Common(_OnTheLoop, CommonMiddleware):
    pass


class Authentication(_OnTheLoop, AuthenticationMiddleware):
    pass
