"""A stand-in for Rabi's Host program."""

import json
import sys


def write_host(folder, body):
    """An executable that runs `body` as Python, and logs its arguments to `calls` beside it."""
    folder = folder / "Rabi 主机"
    folder.mkdir(exist_ok=True)
    script = folder / "host.py"
    log = f"import sys, time\nprint(*sys.argv[1:], file=open({str(folder / 'calls')!r}, 'a'), flush=True)\n"
    script.write_text(log + body, encoding="utf-8")
    launcher = folder / ("host.cmd" if sys.platform == "win32" else "host")
    text = (
        f'@"{sys.executable}" "%~dp0host.py" %*'
        if launcher.suffix
        else f'#!/bin/sh\n"{sys.executable}" "{script}" "$@"\nexit $?'
    )
    launcher.write_text(text, encoding="utf-8")
    launcher.chmod(0o755)
    return launcher


def announcing(rabi, **more):
    status = json.dumps({"managerBaseUrl": rabi.origin + "/"} | rabi.identity | more)
    return f"sys.stdout.buffer.write({status + chr(13) + chr(10)!r}.encode('utf-8-sig'))"


def calls(launcher):
    return (launcher.parent / "calls").read_text(encoding="utf-8").splitlines()
