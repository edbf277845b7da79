from rabisite.sessions import envelopes
from rabisite.sessions.hooks import prompts, transcript_lines


def of_turn(prompt: str) -> str:
    """The start of what its user, a rule or another agent wrote."""
    text = transcript_lines.woken_with(prompt) or prompt
    if envelope := envelopes.parse_plain(text) or envelopes.parse(text):
        return prompts.shortened(envelope.body)
    return prompts.title_of(text)
