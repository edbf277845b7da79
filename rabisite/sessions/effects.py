"""What a tool call does, as its agent says or by the usual names of tools and arguments. Pure."""

from rabisite.sessions.asks import AgentAsk, Effects, Shell
from rabisite.sessions.edits import Edit, Patch, Replace, Replacement, Write

_SHELLS: dict[str, Shell] = {"bash": "posix", "shell": "posix", "powershell": "powershell", "pwsh": "powershell"}
# Another tool with the same arguments may do anything, such as upload the text.
_EDITORS = ("edit", "write", "patch", "apply_patch")


def of(ask: AgentAsk) -> Effects:
    if ask.effects is not None:
        return ask.effects
    tool = ask.tool.lower()
    if tool in _EDITORS:
        return _of_an_editor(ask)
    return Effects(shell=_SHELLS.get(tool))


def command_in(ask: AgentAsk) -> str:
    """Empty unless a shell would run it."""
    commands = [each.text for each in ask.arguments if each.name == "command"]
    if of(ask).shell and len(commands) == 1:
        return commands[0]
    return ""


def _of_an_editor(ask: AgentAsk) -> Effects:
    given = {each.name: each.text for each in ask.arguments}
    if len(given) < len(ask.arguments):
        return _of_several_patches(ask)
    match given:
        case {"file_path": path, "old_string": old, "new_string": new}:
            flag = given.get("replace_all", "false")
            edit = Replace((Replacement(old, new, is_everywhere=flag == "true"),), path=path)
            expressed = ["file_path", "old_string", "new_string"]
            if flag == "false":
                expressed.append("replace_all")
            return Effects((edit,), tuple(expressed))
        case {"file_path": path, "content": content}:
            return Effects((Write(content, path=path),), ("file_path", "content"))
    return _of_several_patches(ask)


def _of_several_patches(ask: AgentAsk) -> Effects:
    paths = [each.text for each in ask.arguments if each.name == "file_path"]
    diffs = [each.text for each in ask.arguments if each.name == "patch"]
    if not paths or len(paths) != len(diffs):
        return Effects()
    edits: list[Edit] = [Patch(path=path, diff=diff) for path, diff in zip(paths, diffs, strict=True)]
    return Effects(tuple(edits), ("file_path", "patch"))
