"""A session with hooks and plan tools, and all that its model is given."""

import json
import uuid

from rabisite.clients import site_access
from tests.support.hooked import Hooked
from tests.support.waiting import in_background, let_pass, result_of


class Listener:
    def __init__(self, site, folder, session_id):
        self.hooked = Hooked(site, folder, folder)
        self.hooked.id = session_id
        self.model_input, self.pictures = [], []
        self.loses_next_answer = False
        self.waiting = None
        self.hooked.write("user", "Hello.")
        self.run_turn()

    def connect(self, site):
        self.hooked.site = site

    def disconnect(self):
        """Its wait must not outlive the site that it calls."""
        self.end_wait()

    def hook(self, event, **more):
        text = self.hooked.hook(event, **more)
        self._hear(text)
        return text

    def run_turn(self):
        self.end_wait()
        self.hook("UserPromptSubmit", prompt="Go on.")
        while self.hook("Stop"):
            pass

    def tool(self, name, **arguments):
        """The result, or the text that refuses the call."""
        return self._take(self._call(name, arguments))

    def begin_wait(self, seconds=45):
        if self.waiting is None or self.waiting.done():
            self.end_wait()
            self.waiting = in_background(self.tool, "wait_for_decision", seconds=seconds)
            let_pass(0.5)

    def end_wait(self):
        waiting, self.waiting = self.waiting, None
        return result_of(waiting) if waiting else None

    def heard(self, text):
        return sum(each.count(text) for each in self.model_input)

    def _call(self, name, arguments):
        call = {"name": name, "arguments": arguments, "sessionId": self.hooked.id, "callId": uuid.uuid4().hex}
        call |= {"cwd": self.hooked.cwd, "client": "claude-code"}
        site = self.hooked.site
        return site.http.post(site_access.TOOL, json=call, headers=site.agent_headers()).json()

    def _take(self, answer):
        if "mistake" in answer:
            return answer["mistake"]
        if self.loses_next_answer:  # The user pressed Escape just then.
            self.loses_next_answer = False
            return None
        self.pictures += answer.get("images", [])
        self._hear(answer["text"])
        return json.loads(answer["text"])

    def _hear(self, text):
        if text:
            self.model_input.append(text)
            self.hooked.write("user", text)
            self.hooked.write("assistant", "I see.")
