"""A small ACP agent. It notes every prompt in the file that it is given, and obeys the prompt's `do:` lines.

With the flag `choosy` it offers models, efforts and modes, and can delete a session unless it is also `hoarding`.
"""

import json
import os
import re
import subprocess
import sys
import threading
import time
import urllib.request
import uuid
from pathlib import Path

LOG, FLAGS = Path(sys.argv[1]), sys.argv[2:]
USAGE = {"inputTokens": 2100, "outputTokens": 40, "cachedReadTokens": 2000, "totalTokens": 2140}
EFFORTS = {"small": [], "large": ["low", "high"]}  # by model
MODES = [
    {"id": "default", "name": "Ask first", "description": "Asks before each change"},
    {"id": "edits", "name": "Accept edits", "description": "Edits files without asking"},
    {"id": "yolo", "name": "YOLO", "description": "Does everything without asking"},
]
server, turns = {}, 0
chosen = {"model": "large", "effort": "low", "mode": "default"}  # It forgets these with its process.
sys.stdin.reconfigure(encoding="utf-8")


def say(**frame):
    print(json.dumps({"jsonrpc": "2.0", **frame}), flush=True)


def update(kind, **fields):
    say(method="session/update", params={"update": {"sessionUpdate": kind, **fields}})


def note(**fields):
    with LOG.open("a", encoding="utf-8") as file:
        print(json.dumps({"pid": os.getpid(), "keeper": os.getppid(), "cwd": str(Path.cwd()), **fields}), file=file)


def option(name, category, values):
    listed = [{"value": each, "name": each.title()} for each in values]
    return {"id": name, "category": category, "type": "select", "currentValue": chosen[name], "options": listed}


def config_options():
    found = [option("model", "model", EFFORTS)]
    if efforts := EFFORTS[chosen["model"]]:
        found.append(option("effort", "thought_level", efforts))
    return found


def opened():
    if "choosy" not in FLAGS:
        return {"sessionId": "1", "modes": {"currentModeId": "default"}}
    modes = {"currentModeId": chosen["mode"], "availableModes": MODES}
    return {"sessionId": "1", "modes": modes, "configOptions": config_options()}


def tool(name, **arguments):
    data = Path(server["args"][-1])
    call = {"name": name, "arguments": arguments, "sessionId": server["env"][0]["value"], "callId": uuid.uuid4().hex}
    headers = {
        "Authorization": "Bearer " + (data / "token").read_text("utf-8").strip(),
        "Content-Type": "application/json",
    }
    request = urllib.request.Request(
        (data / "address").read_text("utf-8") + "/agent/tool", json.dumps(call).encode(), headers
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.loads(json.load(response)["text"])


def ask(command):
    options = [{"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_once", "allow_always", "reject_once")]
    update("tool_call", toolCallId=command, title="shell", rawInput={"command": command})
    say(id="ask", method="session/request_permission", params={"toolCall": {"toolCallId": command}, "options": options})
    while (frame := json.loads(input())).get("id") != "ask":
        pass
    outcome = frame["result"]["outcome"]
    note(answer=outcome.get("optionId", "cancelled"))
    return outcome["outcome"] != "cancelled"


def wait_for(name):
    while not LOG.with_name(name).exists():
        time.sleep(0.05)


def start_child(seconds):
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    note(child=subprocess.Popen([sys.executable, "-c", f"import time; time.sleep({seconds})"], **quiet).pid)


def speak(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def speak_after(name):
    wait_for(name)
    speak("The job has ended.")


def obey(text):
    if text.startswith("/compact"):
        return "end_turn"
    for line in re.findall(r"^do: (.*)$", text, re.MULTILINE):
        match line.split():
            case ["write", name, *words]:
                Path(name).write_text(" ".join(words) + "\n", encoding="utf-8")
            case ["finish"]:
                for step in tool("read_plan")["steps"]:
                    tool("update_step", step=step["step"], status="done")
            case ["gate"]:
                tool("ask_approval", request="May I?")
            case ["ask", command] if not ask(command):
                return "cancelled"
            case ["hold", name]:  # Like a real agent, it goes on when its input closes.
                update("agent_thought_chunk")
                start_child(9)
                wait_for(name)
            case ["run", name]:
                update("tool_call", toolCallId=name, title="shell", rawInput={"command": name})
                wait_for(name)
            case ["serve"]:
                start_child(120)
            case ["later", name]:
                threading.Thread(target=speak_after, args=[name], daemon=True).start()
            case ["begin", name]:
                speak("Half **said**. ")
                wait_for(name)
            case ["mode", name]:
                update("current_mode_update", currentModeId=name)
            case ["fill", used]:
                update("usage_update", used=int(used), size=1000)
            case ["crash"]:
                sys.exit("It fell over.")
    speak("All ")
    speak("done.")
    return "end_turn"


print("A greeting that is no JSON.")
for frame in map(json.loads, sys.stdin):
    params = frame.get("params", {})
    match frame.get("method"):
        case "initialize":
            abilities = {"loadSession": "forgetful" not in FLAGS, "promptCapabilities": {"image": "blind" not in FLAGS}}
            if "choosy" in FLAGS and "hoarding" not in FLAGS:
                abilities["sessionCapabilities"] = {"delete": {}}
            say(id=frame["id"], result={"protocolVersion": 1, "agentCapabilities": abilities})
        case "session/new" if "signed-out" in FLAGS:
            say(id=frame["id"], error={"code": -32000, "message": "Authentication required"})
        case "session/new" if not params["mcpServers"]:  # Its choices are being listed.
            note(listing=True)
            say(id=frame["id"], result=opened())
        case "session/delete":
            note(deleted=params["sessionId"])
            say(id=frame["id"], result={})
        case "session/new" | "session/load":
            note(opening=True)
            while "slow" in FLAGS and not LOG.with_name("opened").exists():
                time.sleep(0.05)
            [server] = params["mcpServers"]
            update("agent_message_chunk", content={"type": "text", "text": "Replayed."}, _meta={"usage": USAGE})
            update("available_commands_update", availableCommands=[{"name": "compact", "description": "Shorten"}])
            say(id=frame["id"], result=opened())
        case "session/set_config_option":
            chosen[params["configId"]] = params["value"]
            say(id=frame["id"], result={"configOptions": config_options()})
        case "session/set_mode":
            chosen["mode"] = params["modeId"]
            note(mode=params["modeId"])
            say(id=frame["id"], result={})
        case "session/prompt":
            *retold, text = [each["text"] for each in params["prompt"] if each["type"] == "text"]
            pictures = [each["mimeType"] for each in params["prompt"] if each["type"] == "image"]
            how = {"variables": sorted(os.environ), "flags": FLAGS, "chosen": chosen}
            note(prompt=text, retold="".join(retold), pictures=pictures, **how)
            turns += 1
            while "mute" in FLAGS and not LOG.with_name("spoken").exists():
                time.sleep(0.05)
            result = {"stopReason": obey(text)}
            if "counting" in FLAGS:
                result["usage"] = {name: count * turns for name, count in USAGE.items()}  # as Copilot CLI sums
            say(id=frame["id"], result=result)
