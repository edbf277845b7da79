from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.host import envelopes
from tests.support.cases import rows, table

NOW = datetime(2026, 3, 14, 9, 26, 53, tzinfo=UTC)
PIECES = ["[消息源]", "[消息内容]", "[回传参数]", "\n", "\r\n", "\n\n", " ", "类型：Agent", "｜", "```", "{}", "\u202e"]
TRICKY = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join)


def in_the_tables_shape(envelope):
    fields = dict(envelope.fields)
    shape = {"sourceType": envelope.kind, "body": envelope.body, "sentAt": envelope.sent_at or None}
    shape |= {"replyParameters": envelope.reply, "sender": None}
    if envelope.kind == "plan":
        shape["plan"] = {name: fields.pop(name) for name in ("planName", "planId")}
        shape["plan"] |= {"sourceAgent": {"type": "agent", **fields}} if fields else {}
    else:
        shape |= {"sender": {"type": "agent", **fields}} if envelope.kind == "agent" else {"event": fields}
    return shape | ({"deliveryId": envelope.delivery_id} if envelope.delivery_id else {})


@pytest.mark.cases
@table("envelope")
def test_an_envelope_is_read_strictly(case):
    found = envelopes.parse(case["input"])
    assert (found and in_the_tables_shape(found)) == case["expected"]


@given(name=TRICKY, body=TRICKY)
def test_nothing_in_a_name_or_a_body_can_pass_for_a_part_of_the_envelope(name, body):
    source = {"type": "plan", "planName": f"A{name}", "planId": "p"}
    found = envelopes.parse(envelopes.write(source, body, "d1", NOW))
    assert (found.kind, set(found.fields), found.delivery_id, found.reply) == (
        "plan",
        set(source) - {"type"},
        "d1",
        None,
    )
    assert found.body.replace("> ", "") == body.replace("> ", "")


@given(case=st.sampled_from(rows("envelope")), place=st.integers(0, 300), extra=TRICKY)
def test_damage_gives_an_envelope_or_none_and_the_original_is_kept(case, place, extra):
    text = case["input"][:place] + extra + case["input"][place:]
    found = envelopes.parse(text)
    assert found is None or (found.raw == text and found.body in text)


def test_a_reply_block_nested_without_end_is_flat_text():
    text = envelopes.write({"type": "plan", "planName": "A", "planId": "p"}, "x", "d", NOW)
    assert envelopes.parse(f"{text}\n\n[回传参数]\n" + "[" * 100_000) is None
