"""What the user has typed or chosen, while the plan and its requests move under it."""

import pytest
from playwright.sync_api import expect

from tests.support import shapes
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.browser

WHY = {"id": "why", "prompt": "Why?"}


@pytest.fixture
def open_panel(site, rabi, new_page):
    return lambda **options: new_page(f"{site.connect(rabi).origin}/panel/?sessionId=s", **options)


def sent(rabi):
    return [each.body["text"] for each in rabi.seen("POST")]


def test_an_edited_question_is_answered_without_a_reload(rabi, open_panel):
    rabi.put("p", "s", steps=shapes.steps(questions=[shapes.QUESTION]))
    page = open_panel()
    rabi.change("p", steps=shapes.steps(questions=[WHY]))
    page.get_by_label("Why?").fill("Because.")
    page.get_by_role("button", name="Send answer").click()
    expect(page.locator(".differences ins")).to_have_text("Why?")
    page.get_by_role("button", name="Send answer").click()
    expect(page.locator("#answered")).to_be_visible()
    assert sent(rabi) == ["Q: Why?\nA: Because."]


def test_the_next_steps_question_gets_a_form_of_its_own(rabi, open_panel):
    rabi.put("p", "s", steps=shapes.steps(questions=[WHY]))
    page = open_panel()
    page.get_by_label("Why?").fill("For the old one.")
    following = {"id": "next", "title": "Next", "questions": [WHY | {"prompt": "How?"}]}
    rabi.change("p", steps=[*shapes.steps(), following], currentStepId="next")
    expect(page.get_by_label("How?")).to_have_value("")
    page.get_by_label("How?").fill("Slowly.")
    page.get_by_role("button", name="Send answer").click()
    expect(page.locator("#answered")).to_be_visible()
    expect(page.get_by_label("Why?")).to_have_value("For the old one.")
    assert sent(rabi) == ["Q: How?\nA: Slowly."]


def test_another_steps_approval_takes_over_neither_the_note_nor_the_next_click(rabi, open_panel):
    rabi.put_gated("p", "s")
    page = open_panel()
    page.get_by_label("Note to the agent").fill("For the old one.")
    following = {"id": "next", "title": "Next", "approvalRequest": shapes.REQUEST | {"request": "Drop the table."}}
    rabi.change("p", steps=[*shapes.steps(), following], currentStepId="next")
    expect(page.locator("#request .request")).to_have_text("Drop the table.")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".differences")).to_contain_text("Drop the table.")
    assert sent(rabi) == []
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#answered")).to_be_visible()
    assert sent(rabi) == ["Decision: approved / 批准"]


def test_drafts_outlive_a_reload_after_the_plan_has_moved_on(rabi, open_panel):
    rabi.put_gated("first", "s", questions=[shapes.QUESTION])
    page = open_panel()
    page.get_by_label("At night").check()
    page.get_by_label("Note to the agent").fill("A long note")
    page.get_by_label("Comment").fill("A comment")
    rabi.change("first", role="completed", steps=shapes.steps())
    rabi.put("second", "s")
    expect(page.locator("#directory")).to_contain_text("Plan second")
    page.reload()
    expect(page.locator("h1")).to_have_text("Plan second")
    drafts = page.get_by_label("Draft that was not sent")
    expect(drafts).to_have_count(2)
    assert {each.input_value() for each in drafts.all()} == {
        "When should it run?\nAt night\n\nA long note",
        "A comment",
    }
    page.locator(".lost-draft a").first.click()
    expect(page.get_by_label("Comment")).to_have_value("A comment")
    page.locator(".lost-draft").get_by_role("button", name="Discard").click()
    page.reload()
    expect(page.get_by_label("Comment")).to_have_value("A comment")
    expect(drafts).to_have_count(0)


@pytest.mark.parametrize(("field", "button"), [("Comment", "Send"), ("Note to the agent", "Approve")])
def test_what_is_typed_and_attached_during_a_send_stays_without_what_was_sent(rabi, open_panel, field, button):
    rabi.put("p", "s") if field == "Comment" else rabi.put_gated("p", "s")
    page = open_panel()
    rabi.fault = lambda request: request.method == "POST" and not rabi.released.wait(60)
    page.get_by_label(field).fill("First.")
    page.get_by_role("button", name=button, exact=True).click()
    until(lambda: sent(rabi))
    page.get_by_label(field).press_sequentially(" Second.")
    page.locator("[type=file]").first.set_input_files({"name": "late.txt", "mimeType": "text/plain", "buffer": b"x"})
    rabi.released.set()
    expect(page.locator("#thread .prose")).to_have_text("First.")
    expect(page.get_by_label(field)).to_have_value("Second.")
    expect(page.locator(".picked .cut")).to_have_text(["late.txt"])
    page.reload()
    expect(page.get_by_label(field)).to_be_visible()
    expect(page.get_by_label(field)).to_have_value("Second.")


def test_an_optional_choice_can_be_cleared_and_enter_on_it_approves_nothing(rabi, open_panel):
    rabi.put_gated("p", "s", questions=[shapes.QUESTION | {"required": False, "requireOption": False}])
    page = open_panel()
    page.get_by_label("At night").check()
    page.get_by_label("At night").press("Enter")
    assert quiet(lambda: len(sent(rabi))) == 0
    page.get_by_role("button", name="Clear the choice").click()
    page.reload()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#answered")).to_be_visible()
    assert sent(rabi) == ["Decision: approved / 批准"]


def test_a_request_is_laid_out_with_its_spaces_and_its_hidden_characters(rabi, open_panel):
    request = shapes.REQUEST | {"request": "one  two\n\n[then]: <rm -rf>\u202e"}
    rabi.put("p", "s", role="approval", steps=shapes.steps(approvalRequest=request))
    assert open_panel(width=320).locator("#request .request").inner_text() == "one  two\n\n[then]: <rm -rf>U+202E"
