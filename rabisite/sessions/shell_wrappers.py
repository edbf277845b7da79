"""The script inside `bash -lc '…'`, which is what an agent's own terminal shows. Pure."""

import re

from rabisite.sessions.asks import Shell

# Text that a shell takes as it stands: nothing in it is expanded, and nothing ends the command.
_LITERAL = re.compile(
    r"""'(?P<single>[^']*+)'
      | "(?P<double>(?:[^"\\$`]|\\[^\n])*+)"
      | \\(?P<escaped>[^\n])
      | (?P<bare>[A-Za-z0-9_@%+:,./-]++)""",
    re.VERBOSE,
)
_ESCAPE_IN_QUOTES = re.compile(r'\\([$`"\\])')
# A program of the same name in any other folder could be anything.
_WRAPPERS: dict[Shell, re.Pattern[str]] = {
    "posix": re.compile(r"(/bin/|/usr/bin/|/usr/local/bin/|/opt/homebrew/bin/)?(bash|zsh|sh)\0-l?c"),
    "powershell": re.compile(
        r"(C:\\Windows\\System32\\WindowsPowerShell\\v1\.0\\|C:\\Program Files\\PowerShell\\7\\|/usr/bin/)?"
        r"(pwsh|powershell)(\.exe)?(\0-NoProfile|\0-NoLogo)*\0-(Command|c)",
        re.IGNORECASE | re.ASCII,
    ),
}
_WORDS_LIMIT = 5


def unwrapped(command: str, shell: Shell) -> tuple[str, Shell]:
    """The command and its shell stay as they are unless the script is all that it runs."""
    words = _literal_words(command)
    if shell != "posix" or "\0" in command or len(words) < 3:
        return command, shell
    *wrapper, script = words
    if not script.strip() or script.startswith(("-", "+")):  # That would be one more option.
        return command, shell
    for inner, pattern in _WRAPPERS.items():
        if pattern.fullmatch("\0".join(wrapper)):
            return script, inner
    return command, shell


def _literal_words(command: str) -> list[str]:
    """Empty if there is anything else in it. `shlex` would pass over `;` and `$x`."""
    words: list[list[str]] = [[]]
    place = 0
    while place < len(command):
        if command[place] == " " and words[-1] and len(words) < _WORDS_LIMIT:
            words.append([])
            place += 1
            continue
        found = _LITERAL.match(command, place)
        if found is None:
            return []
        text = found[found.lastgroup or 0]
        if found.lastgroup == "double":
            text = _ESCAPE_IN_QUOTES.sub(r"\1", text)
        words[-1].append(text)
        place = found.end()
    return ["".join(each) for each in words]
