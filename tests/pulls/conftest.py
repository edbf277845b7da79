import os

import pytest

from rabisite.machine import moving
from tests.support.branches import carry_out_here
from tests.support.checkout import Checkout
from tests.support.github import GitHub
from tests.support.pulls import PullJob


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    return Checkout(tmp_path / "果园 shop")


@pytest.fixture
def hub(tmp_path, checkout, monkeypatch):
    its = GitHub(tmp_path / "github", checkout)
    for name, value in its.variables.items():
        monkeypatch.setenv(name, value)
    yield its
    its.server.stop()


@pytest.fixture
def job(transactional_db, settings, tmp_path, monkeypatch, checkout):
    """Its agent has left one file uncommitted."""
    settings.DATA_DIR = tmp_path / "data"
    monkeypatch.setattr(moving, "_in_its_own_process", carry_out_here)
    its = PullJob(checkout).make()
    its.files.write("pruned.txt", "1\n")
    return its
