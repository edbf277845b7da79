"""Start the installed `rabisite` in an empty folder, fetch a styled, translated page, and install its bridge."""

import re
import subprocess
import sys
from pathlib import Path

import httpx


def main(folder: str) -> None:
    command = [str(Path(sys.executable).with_name("rabisite")), "serve", "--port", "0", "--no-browser"]
    with subprocess.Popen([*command, "--data-dir", "data"], cwd=folder, stdout=subprocess.PIPE, text=True) as site:
        try:
            assert site.stdout
            [origin] = re.findall(r"http://\S+", site.stdout.readline())
            [link] = re.findall(r"http://\S+", site.stdout.readline())
            with httpx.Client(base_url=origin, trust_env=False, follow_redirects=True, timeout=30) as client:
                client.get(link).raise_for_status()
                client.post("/sample/").raise_for_status()
                client.get("/rabiroute/plan-panel?sessionId=sample-orders").raise_for_status()
                page = client.get("/panel/?sessionId=sample-orders&lang=zh&reload=1").raise_for_status().text
                assert "需要你审批" in page, page
                assets = {path: client.get(path).raise_for_status() for path in re.findall(r'"(/static/[^"#]+)', page)}
                assert "--accent" in assets["/static/runtime/theme.css"].text
                print(f"The installed site served a panel and its {len(assets)} static files.")
        finally:
            site.terminate()
    subprocess.run([command[0], "install-bridge", "--data-dir", "data", "--dsh-home", "dsh"], cwd=folder, check=True)
    source, installed = Path(__file__).parents[1] / "rabisite/agents/dsh/bridge", Path(folder, "dsh/rabisite-bridge")
    missing = [each for each in source.rglob("*.*") if not (installed / each.relative_to(source)).exists()]
    assert not missing, missing


if __name__ == "__main__":
    main(sys.argv[1])
