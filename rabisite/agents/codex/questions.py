"""A question that does not hold up the turn. Its answer is a message of the user's, in an envelope. Pure."""

import json
import re
from typing import Any

from rabisite import manager
from rabisite.agents.shared.records import blocks_in, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AgentOption, AgentQuestion

TOOL = "request_user_input_async"

_TAG = "send_user_message_question_reply"
_REPLY = re.compile(rf"\s*<{_TAG}>(.*)</{_TAG}>\s*", re.DOTALL)
_DECLINED = "The user declined to answer."


def listed_in(item: Json) -> tuple[AgentQuestion, ...]:
    """Of an agent's message, or of the tool's arguments."""
    return tuple(
        AgentQuestion(text_at(each, "title"), _id_of(text_at(item, "id"), place), options=_options(each.get("options")))
        for place, each in enumerate(blocks_in(item.get("questions")))
    )


def ask_of(listed: tuple[AgentQuestion, ...]) -> AgentAsk:
    return AgentAsk("question", TOOL, questions=listed)


def in_words(listed: tuple[AgentQuestion, ...]) -> str:
    lines = []
    for question in listed:
        lines += [question.question, *(f"· {each.label}" for each in question.options)]
    return "\n".join(lines)


def reply_for(ask: AgentAsk, answer: AgentAnswer) -> str:
    """With the ids in it, a terminal closes its own dialog."""
    if answer.verdict == asks.DENY:
        said = [f"{_DECLINED} {answer.text}".strip()] * len(ask.questions)
    else:
        said = ["\n".join(each.parts) for each in answer.answers]
    replies = [
        {"questionItemId": question.id, "question": question.question, "answer": words}
        for question, words in zip(ask.questions, said, strict=True)
    ]
    return f"<{_TAG}>\n{json.dumps(replies, ensure_ascii=False)}\n</{_TAG}>"


def answers_in(message: str) -> dict[str, str]:
    """By the question's id. Empty for any other message."""
    found = _REPLY.fullmatch(message)
    if found is None:
        return {}
    try:
        replies = blocks_in(manager.parse_json(found[1].encode()))
    except (manager.ManagerError, ValueError):
        return {}
    return {text_at(each, "questionItemId"): text_at(each, "answer") for each in replies}


def _id_of(call_id: str, place: int) -> str:
    return json.dumps([TOOL, call_id, place], separators=(",", ":"))


def _options(labels: Any) -> tuple[AgentOption, ...]:
    if not isinstance(labels, list):
        return ()
    return tuple(AgentOption(str(each)) for each in labels)
