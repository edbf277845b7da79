"""The card of a request, drawn without a site."""

from types import SimpleNamespace

from bs4 import BeautifulSoup
from django.template.loader import render_to_string
from django.test import RequestFactory

from rabisite.manager import wire
from rabisite.sessions import asks
from rabisite.sessions.models import Request

_SIGNS = {"added": "+", "removed": "-", "same": " "}


def call(tool, **given):
    return asks.AgentAsk("permission", tool, arguments=asks.arguments_of(given))


def session_in(folder=None):
    """Without a folder, it is on another machine."""
    return SimpleNamespace(session_id="s", cwd=str(folder or "/there"), works_here=bool(folder))


class Card:
    def __init__(self, ask, folder=None, asked_at=None):
        asked = Request(fingerprint="f", content=wire.dump(asks.within_limit(ask)), channel="hook", asked_at=asked_at)
        context = {"asked": asked, "ask": asked.agent_ask, "session": session_in(folder)}
        markup = render_to_string("pages/agent_request.html", context, RequestFactory().get("/"))
        self.soup = BeautifulSoup(markup, "html.parser", preserve_whitespace_tags={"pre", "code"})

    def texts(self, selector):
        return [each.get_text() for each in self.soup.select(selector)]

    def words(self, selector):
        return [" ".join(each.split()) for each in self.texts(selector)]

    @property
    def title(self):
        return self.words("h3")[0]

    @property
    def caveat(self):
        return " ".join(self.words(".caveat"))

    @property
    def in_view(self):
        """The names of the arguments that are listed beside the drawing."""
        return [each["data-name"] for each in self.soup.select(".arguments dd")]

    @property
    def rows(self):
        return [_row(each) for each in self.soup.select(".code-line, .skipped-lines")]


def _row(element):
    if element.name == "p":
        return element.get_text()
    return element.span.get_text() + _SIGNS[element["class"][1]] + element.code.get_text()
