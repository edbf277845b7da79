"""`rabisite hook`: passes an agent's event to the site, and the answer back. Whatever goes wrong, it exits with 0."""

import os
import sys

from rabisite.clients import dialogs, posting, site_access

_ANSWER_SECONDS, _STOP_SECONDS = 3, 9  # Each is a second more than the site allows itself.
_LARGE, _TOO_LARGE = 512 * 1024, 256 * 1024 * 1024


def main(arguments: list[str]) -> None:
    flags = site_access.flags_in(arguments)
    try:
        agent = flags.get("--agent") or os.environ.get("RABISITE_AGENT", "")
        data_dir, content = flags.get("--data-dir", ""), sys.stdin.buffer.read(_TOO_LARGE)
        _pass_on(data_dir, agent.strip().lower(), content, flags.get("--surface") or dialogs.surface())
    except Exception:
        pass
    os._exit(0)  # Exit at once: Python's own clean-up is slow, and complains about a closed pipe.


def _pass_on(data_dir: str, agent: str, content: bytes, surface: str = "") -> None:
    if _opens_or_closes_a_run(content):
        return
    if len(content) > _LARGE:
        from rabisite.clients import payloads

        content = payloads.shortened(content)
    if b'"StopFailure"' in content:
        from rabisite.clients import failures

        content = failures.with_records(content)
    is_stop = b'"Stop"' in content
    seconds = _STOP_SECONDS if is_stop else _ANSWER_SECONDS
    # They go into the request line unquoted.
    agent, surface = ("".join(filter(str.isalpha, each)) for each in (agent, surface))
    path = f"{site_access.HOOK}?agent={agent}&pid={os.getpid()}&surface={surface}"
    if agent in ("claude", "") and _may_wait(content, surface):
        from rabisite.clients import waiting

        headers, body = waiting.to_raise(data_dir, path, content)
    else:
        headers, body = posting.post(*site_access.site(data_dir), path, content, seconds)
    if request := headers.get(site_access.REQUEST):
        from rabisite.clients import waiting

        body = waiting.for_answer(data_dir, request)
    sys.stdout.buffer.write(body)
    sys.stdout.buffer.flush()
    if handed := headers.get(site_access.DELIVERIES):
        posting.post(*site_access.site(data_dir), site_access.RECEIVED, handed.encode(), posting.CONNECT_SECONDS)


def _opens_or_closes_a_run(content: bytes) -> bool:
    """The site may only have asked for the agent's models, and that would show as a terminal."""
    own = os.environ.get(site_access.OWN_SESSION)
    is_start_or_end = b'"SessionStart"' in content or b'"SessionEnd"' in content
    return is_start_or_end and bool(own) and f'"{own}"'.encode() in content


def _may_wait(content: bytes, surface: str) -> bool:
    if b'"PermissionRequest"' not in content:
        return False
    from rabisite.clients import payloads

    given = payloads.parse(content)
    if given.get("hook_event_name") != "PermissionRequest":
        return False
    return dialogs.shows_beside_a_hook(surface, is_a_subagents=bool(given.get("agent_id")))
