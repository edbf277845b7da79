"""Where a reply's files are kept, and for how long."""

import os
import time
from pathlib import Path, PureWindowsPath

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rabisite.sessions import attachments, messages
from rabisite.sessions.attachments import Upload
from rabisite.sessions.models import Message

pytestmark = pytest.mark.quick


@given(st.text())
@example("../../secret-key")
@example("CON")
@example("a.txt:stream. ")
@example("𠀀" * 255 + "." + "x" * 255)
def test_any_name_becomes_one_that_every_system_and_shell_takes(name):
    safe = attachments.safe_name(1, name)
    assert PureWindowsPath(safe).name == safe
    assert safe.startswith("1-")
    assert not safe.endswith(".")
    assert all(each.isalnum() or each in "-_." for each in safe)
    assert len(safe.encode()) < 240


def test_a_name_keeps_its_words_and_its_ending():
    assert attachments.safe_name(2, "果园 Plan (1).PDF") == "2-果园-plan-1.pdf"


def test_old_files_go_unless_their_message_may_still_leave(db, settings, tmp_path):
    settings.DATA_DIR, files = tmp_path, {}
    for name in ("queued", "refused", "received", "recent", "deleted"):
        fields = attachments.store(name, [Upload("a.txt", b"a")], is_here=True)
        messages.queue(name, "s", "Look.", {}, **fields)
        files[name] = Path(fields["attachments"][0]["path"])
        if name != "recent":
            os.utime(files[name].parent, (0, time.time() - 31 * 86400))
    Message.objects.filter(message_id="refused").update(state="refused")
    Message.objects.filter(message_id__in=["received", "recent"]).update(state="received")
    Message.objects.filter(message_id="deleted").delete()
    attachments.drop_old()
    assert [name for name, file in files.items() if file.exists()] == ["queued", "refused", "recent"]
