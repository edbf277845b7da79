"""The site's address and token. The hook imports this, and even pathlib would slow its start."""

import os

ADDRESS_FILE, TOKEN_FILE = "address", "token"
HOOK, RECEIVED, TOOL = "/agent/hook", "/agent/received", "/agent/tool"
TRADE = "/agent/token"  # gives an installer an agent's token for the one that it has
USAGE = "/agent/usage"
DELIVERIES = "x-rabisite-deliveries"  # the ids of the prompts in an answer, which the hook confirms
REQUEST = "x-rabisite-request"  # the request whose answer the hook should wait for
WAIT, WAIT_SECONDS = "/agent/wait", 25  # Proxies hang up on a request that is silent for much longer.
LISTEN = "/agent/listen"
SESSION_VARIABLE = "RABISITE_SESSION"  # tells `rabisite mcp` its session, where the agent does not
SESSION_ARGUMENT = "session_id"  # does the same for one tool call
OWN_SESSION = "RABISITE_OWN_SESSION"  # The variable with the id of the session that the site runs in a process.
# Where a hook was run: by a terminal, by one that shows a dialog, by its plugin, or by a script.
TERMINAL, DIALOG, PLUGIN, HEADLESS = "terminal", "dialog", "plugin", "headless"


def site(data_dir: str) -> tuple[str, str]:
    """Its origin and an agent's token, from the data folder or from the one that `install-agent --url` made."""
    found = folder(data_dir)
    return _read(found, ADDRESS_FILE), _read(found, TOKEN_FILE)


def folder(data_dir: str) -> str:
    return os.path.expanduser((data_dir or os.environ.get("RABISITE_DATA_DIR", "")).strip().strip('"')) or _usual()


def _usual() -> str:
    import platformdirs

    return platformdirs.user_data_dir("rabisite", appauthor=False)


def _read(folder: str, name: str) -> str:
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.read().strip()


def flags_in(arguments: list[str]) -> dict[str, str]:
    """For the programs that start too often to load click. Every flag has a value."""
    words = []
    for each in arguments:
        words += each.split("=", 1) if each.startswith("--") else [each]
    return dict(zip(words[::2], words[1::2], strict=False))
