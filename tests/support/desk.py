"""A real agent's terminal beside the home page, and the tool calls that its scripted model makes."""

import json
import shlex

from playwright.sync_api import expect

from tests.support.clients import OwnTool
from tests.support.commands import call_command
from tests.support.waiting import quiet, until

OPTIONS = [{"label": "Pears", "description": "Sweet"}, {"label": "Plums", "description": "Sour"}]
QUESTION = {"header": "Fruit", "question": "Which fruit?", "options": OPTIONS}
CLAUDE_QUESTION = OwnTool("AskUserQuestion", {"questions": [QUESTION | {"multiSelect": False}]})
CODEX_QUESTION = OwnTool("request_user_input", {"questions": [{"id": "q"} | QUESTION]})


def pane_of(row):
    """Opens that row, unless it is open."""
    if row.get_attribute("data-js-chosen") is None:
        row.locator(".head").click()
        row.page.mouse.move(0, 0)  # The list holds still under the pointer.
    row.page.locator("#pane:not([aria-busy]) > header").wait_for()
    return row.page.locator("#pane")


def expect_progress(pane, figure):
    expect(pane.locator(".tabs [data-key=plan] .figure")).to_have_text(figure)


def take_over(pane):
    """The words of the command that goes on in a terminal."""
    pane.get_by_label("More", exact=True).click()
    pane.get_by_text("Take over in a terminal").click()
    return shlex.split(pane.locator(".takeover .resume").inner_text())


class Desk:
    """One agent, the site, and the owner's home page."""

    def __init__(self, client, site, page):
        self.client, self.site, self.page = client, site, page
        self.row = page.locator("li.session:not([data-group=needs])").first

    @property
    def pane(self):
        """Of the first row, which is opened for that."""
        return pane_of(self.row)

    def open(self, *flags, **options):
        self.terminal = self.client.open(*flags, **options)
        return self.terminal

    def open_after_a_turn(self, **options):
        self.open(**options)
        self.prompt("Make an orchard", "Shall I plant?")
        expect(self.row.locator(".last-words")).to_contain_text("Shall I plant?")
        self.expect_state("Your turn")
        return self.terminal

    def prompt(self, text, *answers):
        self.client.play(*answers)
        self.terminal.enter(text)

    def expect_state(self, words):
        expect(self.row.locator(".head .presence")).to_have_text(words)

    def expect_todos(self, current, figure):
        expect_progress(self.pane, figure)
        expect(self.pane.locator(".side h3").first).to_have_text("The agent's own list")
        expect(self.pane.locator(".side [aria-current=step]")).to_contain_text(current)

    def press(self, name):
        self.pane.get_by_role("button", name=name, exact=isinstance(name, str)).click()

    def reply(self, text, *answers):
        self.client.play(*answers)
        self.pane.get_by_role("textbox", name="Reply").fill(text)
        self.pane.locator("[data-send]").click()

    def send_now(self, text):
        self.pane.get_by_role("textbox", name="Reply").fill(text)
        self.pane.locator("form.reply").get_by_role("button", name="Send now").click()
        expect(self.pane.locator(".outgoing[data-state=handed]", has_text=text)).to_be_visible()

    def hears(self, text):
        until(lambda: self.client.requests and text in self.client.context)

    def times_heard(self, text):
        quiet(lambda: len(self.client.requests), 2)
        return self.client.context.count(text)

    def has_file(self, name):
        return (self.client.workspace / name).exists()

    def conversation(self, session_id):
        page = self.site.page("/session/", as_owner=True, fragment=True, sessionId=session_id)
        return page.texts(".plain, .prose, .call")

    def usage(self):
        found = json.loads(call_command(self.site.folder, "usage", "--json").stdout)
        return {each["id"]: each["outputTokens"] for each in found}

    def listed(self):
        return json.loads(call_command(self.site.folder, "sessions", "--json").stdout)


def held_until(event, answer="At last."):
    return lambda: event.wait(60) and answer


def bash(command):
    return OwnTool("Bash", {"command": command, "description": "Make a file"})


def escalated(command):
    """A command for which Codex asks the user's permission."""
    return OwnTool(
        "exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?"}
    )
