"""Tool calls as a reader wants them: a question as words, and a run of other calls as one entry. Pure."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from rabisite.sessions.conversation import Entry


def fold(entries: Iterable[Entry], question_tool: str) -> tuple[Entry, ...]:
    """Oldest first. A run keeps the `seq` of its first entry as it grows."""
    folded: list[Entry] = []
    for entry in (part for each in entries for part in _parts(each, question_tool)):
        if entry.has_only_calls and folded and folded[-1].role == "assistant" and not folded[-1].is_question:
            folded[-1] = replace(folded[-1], calls=folded[-1].calls + entry.calls)
        else:
            folded.append(entry)
    return tuple(folded)


def _parts(entry: Entry, question_tool: str) -> Iterator[Entry]:
    asking = [each for each in entry.calls if each.name == question_tool and each.questions]
    others = tuple(each for each in entry.calls if each not in asking)
    if entry.role != "assistant" or entry.text or others:
        yield replace(entry, calls=others)
    for call in asking:
        for question in call.questions:
            yield Entry(entry.seq, "assistant", entry.at, _in_words(question), is_question=True)
            answers = call.result.answers if call.result else {}
            if answer := answers.get(str(question.get("id"))) or answers.get(question["question"]):
                yield Entry(entry.seq, "user", text=answer, is_aside=True)


def _in_words(question: dict[str, Any]) -> str:
    options = question["options"] if isinstance(question.get("options"), list) else []
    labels = [f"· {each['label']}" for each in options if isinstance(each, dict) and "label" in each]
    return "\n".join([question["question"], *labels])
