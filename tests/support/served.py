"""The real `rabisite serve`, on a free port."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.environment import environment
from tests.support.paths import ROOT
from tests.support.site import Site
from tests.support.waiting import until


class ServedSite(Site):
    def __init__(self, folder, *flags, root=ROOT, is_an_older_release=False, **variables):
        with tempfile.NamedTemporaryFile(dir=folder.parent, suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            command = [sys.executable, "-m", "rabisite", "serve", "--port", "0", "--no-browser", *map(str, flags)]
            env = environment(folder, **variables) | {"PYTHONPATH": str(root)}
            self.process = subprocess.Popen(command, cwd=root, env=env, stdout=log, stderr=log)
        until(lambda: "?token=" in self.log() or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log()
        self.link = re.search(r"http\S+\?token=\S+", self.log())[0]
        origin = re.match(r"http://(127.0.0.1):\d+|", self.link)[0] or (folder / "address").read_text("utf-8")
        super().__init__(folder, origin, is_an_older_release=is_an_older_release)
        self.changed_sections = set()

    def log(self):
        return self._log.read_text(encoding="utf-8")

    def stop(self, *, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(30)
        self.close_clients()

    def set(self, section, **values):
        self.changed_sections.add(section)
        assert self.owner.post(f"/settings/{section}/", data=values, headers={"HX-Request": "true"}).status_code == 200
