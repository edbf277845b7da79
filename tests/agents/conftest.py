"""Fixtures for the tests of real agents."""

import subprocess

import pytest

from tests.support.desk import Desk


@pytest.fixture
def desk_of(data, tmp_path, start_site, new_page):
    clients = []

    def make(kind):
        client = kind(tmp_path / "home")
        clients.append(client)
        subprocess.run(["git", "init", "-q", "-b", "trunk"], cwd=client.workspace, check=True)
        client.connect(data)
        site = start_site()
        return Desk(client, site, new_page(site.new_link(), height=1000))

    yield make
    for each in clients:
        each.stop()
