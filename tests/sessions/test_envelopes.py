from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.sessions import envelopes, message_cards
from tests.support.cases import rows, table

NOW = datetime(2026, 3, 14, 9, 26, 53, tzinfo=UTC)
HEADINGS = ["## 消息源", "## 消息内容", "- "]
PIECES = ["[消息源]", "[消息内容]", "[回传参数]", "\n", "\r\n", "\n\n", " ", "类型：Agent", "｜", "```", "{}", "\u202e"]
TRICKY = st.lists(st.sampled_from(PIECES + HEADINGS) | st.text(max_size=4), max_size=12).map("".join)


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


AGENT = ["会话：Audit", "会话 ID：s1", "工作目录：D:\\shop"]
PLAN = ["消息源类型：计划", "计划名称：Stock", "计划 ID：p1"]
CHAT = ["消息源类型：消息端", "消息端：feishu", "会话类型：group", "会话名称：Shop", "会话 ID：g1", "发送者名称：Lin"]
SYSTEM = ["消息源类型：系统", "事件类型：timer", "事件名称：Morning", "事件 ID：e1", "消息路线：shop"]


def with_headings(*fields):
    return "\n".join(["## 消息源", *(f"- {each}" for each in fields), "", "## 消息内容", "Count it."])


def with_brackets(*fields):
    return "\n".join(["[消息源]", *fields, "", "[消息内容]", "Count it."])


@pytest.mark.parametrize("wrap", [with_headings, with_brackets])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("fields", "drawn"),
    [
        (["类型：Agent｜处理端：dsh", *AGENT, "投递时间：2026/3/14 09:26:53"], ("Agent", "Audit", "dsh")),
        (["类型：AgentHook｜处理端：codex", "角色：secretary", *AGENT], ("Agent's hook", "Audit", "codex")),
        ([*PLAN, "消息包发送时间：2026/3/14 09:26:53"], ("Plan", "Stock", "p1")),
        ([*PLAN, "处理端：dsh", *AGENT], ("Plan", "Stock", "p1")),
        ([*CHAT, "消息 ID：m1", "消息路线 ID：r1"], ("Chat", "Lin", "feishu · Shop")),
        (["消息源类型：消息端", "消息端：speech"], ("Chat", "", "speech")),
        (SYSTEM, ("System", "Morning", "timer")),
    ],
)
def test_each_of_the_five_kinds_is_drawn_in_either_form(wrap, line_end, fields, drawn):
    text = wrap(*fields, "投递 ID：d1").replace("\n", line_end)
    card = message_cards.card(text)
    assert (card.label, card.name, card.detail) == drawn
    assert card.body == "Count it."
    assert envelopes.is_wrapped(text)


@pytest.mark.parametrize(
    "text",
    [
        with_headings(*PLAN).replace("- 计划 ID", "计划 ID"),
        with_headings(*PLAN).replace("## 消息内容", "[消息内容]"),
        with_headings(*PLAN, "计划 ID：p2"),
        with_headings(*CHAT, "处理端：dsh"),
    ],
)
def test_a_mixed_or_doubtful_one_stays_flat(text):
    assert envelopes.parse(text) is None
