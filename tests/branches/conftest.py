import os

import pytest

from rabisite.machine import moving
from tests.support.branches import Job, carry_out_here
from tests.support.checkout import Checkout


@pytest.fixture(autouse=True)
def _on_its_own(transactional_db, settings, tmp_path, monkeypatch):
    settings.DATA_DIR = tmp_path / "data"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setattr(moving, "_in_its_own_process", carry_out_here)  # tests/tasks has the real process.


@pytest.fixture
def checkout(tmp_path):
    its = Checkout(tmp_path / "果园 shop")
    its.write(".gitignore", ".env\ndata/\n*.log\n")
    its.write("logo.png", b"\0first")
    its.commit()
    return its


@pytest.fixture
def job(checkout):
    return Job(checkout).make()


@pytest.fixture
def library(tmp_path, checkout):
    """A submodule of the user's checkout."""
    return checkout.add_submodule("lib", Checkout(tmp_path / "library"))
