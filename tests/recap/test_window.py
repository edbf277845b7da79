import json

from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from rabisite.sessions import envelopes
from rabisite.sessions.conversation import Entry, Excerpt, ToolCall
from recap.window import Window

TEXTS = st.builds(str.__mul__, st.text('a "\\\x01进🎉', min_size=1, max_size=8), st.integers(1, 300))


def window(*messages, **more):
    return Window.of(Excerpt(tuple(Entry(0, role, text=text, **rest) for role, text, rest in messages), **more))


def test_it_names_tools_drops_thinking_and_tells_automatic_prompts_from_typed_ones():
    source = {"type": "plan", "planName": "Export", "planId": "p"}
    automatic = envelopes.write(source, "Go on.", "d", timezone.now())
    found = window(
        ("user", "Why is </think>\n  shown?", {}),
        ("assistant", "<think>Hm.</think>Looking.", {"calls": (ToolCall("bash"),)}),
        ("assistant", "<think>Only this.</think>", {}),
        ("user", automatic, {}),
        typed=("Earlier.", "Why is </think>\n  shown?"),
        summary="So far.",
    )
    assert json.loads(found.encoded(24_000, "Export")) == {
        "historySummary": "So far.",
        "goal": "Why is </think> shown?",
        "plan": "Export",
        "recent": [
            {"role": "user", "text": "Why is </think> shown?"},
            {"role": "assistant", "text": "Looking. [tool: bash]"},
            {"role": "automatic", "text": "Go on."},
        ],
    }


def test_a_long_message_loses_its_middle_and_short_ones_nothing():
    found = window(("user", "Fix it.", {}), ("assistant", f"First {'x' * 50_000} last.", {})).encoded(2000)
    short, long = (each["text"] for each in json.loads(found)["recent"])
    assert (short, long[:6], long[-6:], 1990 < len(found.encode()) <= 2000) == ("Fix it.", "First ", " last.", True)


@given(st.lists(TEXTS, max_size=40), TEXTS, st.integers(1000, 6000))
def test_it_keeps_to_its_bytes_and_drops_only_the_oldest(texts, other, limit):
    messages = [("user", f"{number:03} {text}", {}) for number, text in enumerate(texts)]
    encoded = window(*messages, typed=(other,), summary=other).encoded(limit, other)
    kept = [int(each["text"][:3]) for each in json.loads(encoded)["recent"]]
    assert len(encoded.encode()) <= limit
    assert kept == list(range(len(texts)))[-len(kept) :]
    assert bool(kept) == bool(texts)
