"""A real git repository, with one commit."""

import copy
import os
import shutil
import subprocess

import pytest

PRICES = "".join(f"price_{number} = {number}\n" for number in range(1, 21))


class Checkout:
    def __init__(self, folder, *options):
        if not shutil.which("git"):
            pytest.skip("git is not installed.")
        self.path = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "trunk", *options)
        self.write("prices.py", PRICES)
        self.write("notes.md", "# Notes\n")
        self.commit()

    def git(self, *arguments):
        command = ["git", "-c", "user.name=Ada", "-c", "user.email=ada@example.org", *arguments]
        env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
        return subprocess.run(command, cwd=self.path, env=env, check=True, capture_output=True).stdout

    def at(self, folder):
        """The same helpers, in a worktree or a submodule."""
        other = copy.copy(self)
        other.path = folder
        return other

    def tip(self, name="HEAD"):
        return self.git("rev-parse", name).decode().strip()

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "Work")

    def write(self, name, content):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def edit(self, name, old, new):
        self.write(name, (self.path / name).read_bytes().replace(old.encode(), new.encode()))

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def hook(self, name, script):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
        (self.path / ".git/hooks" / name).chmod(0o755)

    def add_submodule(self, name, source):
        self.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(source.path), name)
        self.commit()
        return self.at(self.path / name)

    def contents(self):
        """Every file's bytes, git's own included."""
        return {file: file.read_bytes() for file in self.path.rglob("*") if file.is_file()}
