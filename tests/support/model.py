"""An OpenAI-compatible model on loopback that says what a test tells it to."""

import itertools
import json
import threading
from dataclasses import dataclass

from tests.support.waiting import wait_for
from tests.support.wire_server import Response, WireServer

USAGE = {"prompt_tokens": 2100, "completion_tokens": 40, "prompt_tokens_details": {"cached_tokens": 2000}}


@dataclass
class Call:
    """A tool call as the model's answer."""

    name: str
    arguments: dict


@dataclass
class Asked:
    body: dict

    @property
    def tools(self):
        return [each["function"]["name"] for each in self.body.get("tools", [])]

    def texts(self, *roles, messages=None):
        chosen = (each.get("content") or "" for each in messages or self.body["messages"] if each["role"] in roles)
        return [each if isinstance(each, str) else "".join(part.get("text", "") for part in each) for each in chosen]

    @property
    def system(self):
        return "\n".join(self.texts("system", "developer"))

    @property
    def news(self):
        """All that came since the model last spoke. The host puts its own context after the prompt."""
        since = itertools.takewhile(lambda each: each["role"] != "assistant", reversed(self.body["messages"]))
        return list(since)[::-1]

    @property
    def said(self):
        return "\n".join(self.texts("user", messages=self.news))

    @property
    def result(self):
        """The text of the tool call that has just returned, if one has."""
        return next(reversed(self.texts("tool", messages=self.news)), None)


class Model:
    def __init__(self):
        self._server = WireServer(self._respond)
        self.origin, self._numbers = self._server.origin, itertools.count(1)
        self.released = threading.Event()
        self.reset()

    def reset(self):
        self.released.set()
        self.released = threading.Event()
        self.requests = []  # Those of turns, which offer tools.
        self.asides = []  # The others: titles, and calls by plugins.
        self.script = lambda asked: "Done."
        self.aside = lambda asked: "A session"
        # It sees each request first. It may answer by itself, or add headers to `answer()`.
        self.gate = lambda request, answer: answer()

    def stop(self):
        self.released.set()
        self._server.stop()

    def hold(self, asked=None):
        """A script that keeps the turn open until `released` is set."""
        wait_for(self.released)
        return "Released."

    def play(self, *answers):
        """Give these answers in turn, and then "Done.". One may be a function of the request."""
        left = list(answers)
        self.script = lambda asked: (each(asked) if callable(each := left.pop(0)) else each) if left else "Done."

    def heard(self, text):
        return [each for each in self.requests if text in each.said]

    def _respond(self, request):
        return self.gate(request, lambda: self._answer(request))

    def _answer(self, request):
        asked = Asked(request.body)
        (self.requests if asked.tools else self.asides).append(asked)
        answer = (self.script if asked.tools else self.aside)(asked)
        if isinstance(answer, Response):
            return answer
        text, reason = answer if isinstance(answer, tuple) else (answer, "stop")
        delta = {"role": "assistant", "content": text}
        if isinstance(answer, Call):
            function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
            call = {"index": 0, "id": f"call_{next(self._numbers)}", "type": "function", "function": function}
            delta, reason = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
        if not request.body.get("stream"):
            return Response({"choices": [{"index": 0, "message": delta, "finish_reason": reason}]})
        choices = [{"index": 0, "delta": delta}, {"index": 0, "delta": {}, "finish_reason": reason}]
        frames = [json.dumps({"id": "c", "choices": [each]}) for each in choices]
        frames += [json.dumps({"id": "c", "choices": [], "usage": USAGE}), "[DONE]"]
        body = "".join(f"data: {frame}\n\n" for frame in frames).encode()
        return Response(body, headers={"Content-Type": "text/event-stream"})
