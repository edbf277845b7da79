"""Starting tasks on a site as its owner does, and counting at a stand-in agent."""

import json
import sys
import uuid

import httpx
import psutil

from tests.support.html import Html
from tests.support.paths import ROOT
from tests.support.waiting import until


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class StandInAgent:
    def __init__(self, folder):
        self.log = folder / "agent.jsonl"
        self.log.touch()

    def command(self, *flags):
        return " ".join(f'"{each}"' for each in (sys.executable, ROOT / "tests/support/acp_agent.py", self.log, *flags))

    def notes(self, name):
        rows = map(json.loads, self.log.read_text(encoding="utf-8").split("\n")[:-1])
        return [each for each in rows if name in each]

    def heard(self, text):
        return [each for each in self.notes("prompt") if text in each["prompt"]]

    def release(self, name):
        self.log.with_name(name).touch()


class TaskDesk:
    def __init__(self, site, folder):
        self.site, self.folder = site, folder

    def post(self, text, query=None, **fields):
        """A field that is None is left out. An empty mode spares the start of a process that lists the modes."""
        data = {"text": text, "folder": str(self.folder), "when": "now", "mode": "", "nonce": uuid.uuid4().hex} | fields
        data = {name: value for name, value in data.items() if value is not None}
        return self.site.owner.post("/task/new/", params=query, data=data, headers={"Accept": "application/json"})

    def new(self, text, *, after=(), **fields):
        response = self.post(text, after=[self.choice_for(each) for each in after], **fields)
        assert response.status_code == 200, response.text
        task = response.json()
        return task | {"title": text.partition("\n")[0]}

    def part(self, name, fields):
        """A part of the form as it is drawn again for these fields, and what it would post."""
        answer = self.site.owner.post("/task/part/", params={"name": name}, data={"folder": str(self.folder)} | fields)
        part = Html(httpx.Response(answer.status_code, text=f"<form>{answer.text}</form>"))
        return part, part.form("form")[1]

    def choice_for(self, task):
        labels = self.site.page("/task/new/", as_owner=True).all(".awaited label")
        return next(each.input["value"] for each in labels if each.text == task["title"])

    def page(self, task):
        return self.site.page("/task/", as_owner=True, roleId=task["roleId"], planId=task["planId"])

    def wait_for(self, task, stage):
        until(lambda: self.page(task).attribute("[data-stage]", "data-stage") == stage)

    def wait_because(self, task, words):
        until(lambda: words in self.page(task).text("[data-key=why]"))

    def press(self, task, action, page=None):
        """A button of a task that has not started."""
        page = page or self.page(task)
        fields = {each["name"]: each["value"] for each in page.all("form input[type=hidden]")}
        return Html(self.site.owner.post("/task/change/", data=fields | {"do": action}, headers={"HX-Request": "true"}))

    def submit(self, task, form, page=None, **values):
        """A form of its review. Returns the page once the action is over."""
        answer = self.site.submit(page or self.page(task), form, as_owner=True, **values)
        assert answer.status == 200, answer.source
        return until(lambda: not (after := self.page(task)).all("#busy") and after)

    def files(self, task):
        return [each["data-path"] for each in self.page(task).all("#result .changed-file")]

    def conversation(self, session_id):
        return self.site.page("/session/", as_owner=True, fragment=True, sessionId=session_id)

    def wait_for_state(self, session_id, words):
        return until(lambda: (page := self.conversation(session_id)).text(".presence") == words and page)

    def reply(self, session_id, text, **fields):
        page = self.conversation(session_id)
        assert self.site.submit(page, "form.reply", as_owner=True, text=text, **fields).status == 200

    def receipts(self, task):
        return self.site.panel(roleId=task["roleId"], planId=task["planId"], history=1).text("#receipts")
