"""The home page in a browser, with sessions on a stand-in bridge."""

import json
import time

from tests.support.browser import sign_in
from tests.support.page_scripts import RECORD_NOTIFICATIONS

GOING_ON = {"askedAt": 0, "requests": []}


def asking(name, command, **more):
    requests = [{"id": name, "tool": "bash", "arguments": json.dumps({"command": command})}]
    now = time.time() * 1000
    return {"askedAt": now, "running": True, "requests": requests, "updatedAt": now} | more


def with_conversations(host):
    """Each session has said its own id, and goes on once it is answered."""

    def go_on(data):
        host.change(data["sessionId"], **GOING_ON)
        return True

    host.answers["transcript"] = lambda data: {
        "entries": [{"seq": 1, "role": "assistant", "text": f"Said in {data['sessionId']}"}]
    }
    host.answers["answer"] = go_on
    return host


def open_home(site, new_page, path="/", width=1100, height=900):
    page = new_page("about:blank", width, height)
    page.add_init_script(RECORD_NOTIFICATIONS)
    sign_in(page, site)
    page.goto(site.origin + path)
    return page


def row(page, name):
    return page.locator(f"[data-key='session:{name}']")


def seen_request(page, words):
    """Waits until a key would act on the request with these words."""
    page.locator("#pane:not([aria-busy]) .needs-you[data-js-seen]", has_text=words).wait_for()
