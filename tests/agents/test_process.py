"""What an agent's process is started with."""

import asyncio
import sys

import pytest

from rabisite.agents.claude.settings import SETTINGS
from rabisite.sessions.local.process import AgentProcess

SAY_FOLDER = "import json, os; print(json.dumps({'folder': os.environ.get('CLAUDE_CONFIG_DIR')}))"


async def folder_named_to(variables, cwd):
    process = AgentProcess([sys.executable, "-c", SAY_FOLDER], str(cwd), variables, withheld=())
    said = await process.receive()
    await process.close()
    return said["folder"]


@pytest.mark.parametrize(("folder", "is_named"), [(".claude", False), (".claude-work", True), (".claude-other", True)])
def test_claude_code_resumes_with_the_config_folder_that_its_terminal_had(tmp_path, monkeypatch, folder, is_named):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude-work"))
    named = asyncio.run(folder_named_to(SETTINGS.variables_for(tmp_path / folder), tmp_path))
    assert named == (str(tmp_path / folder) if is_named else None)
