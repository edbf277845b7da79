"""A repository's settings: by the command, on their own page, and in the form of a task."""

import pytest

from plans.models import Repository
from rabisite.machine import lock_files
from tests.support.checkout import Checkout
from tests.support.commands import call_command


@pytest.fixture
def shop(checkout):
    for name, content in {".gitignore": ".env*\n", ".env": "KEY=1", "package-lock.json": "{}"}.items():
        checkout.write(name, content)
    return checkout


def stored(site, checkout):
    return site.call(Repository.of, str(checkout.path))


def worktree_part(desk):
    part, fields = desk.part("worktree", {})
    return part, fields | {"worktree": "on", "when": "later"}


@pytest.mark.parametrize(
    ("names", "command"),
    [
        (["package-lock.json", "pnpm-lock.yaml", "uv.lock"], "pnpm install --frozen-lockfile && uv sync --locked"),
        (["yarn.lock", ".yarnrc.yml"], "yarn install --immutable"),
    ],
)
def test_lock_files_suggest_one_command_for_each_language(tmp_path, names, command):
    assert lock_files.suggest(tmp_path) is None
    for name in names:
        (tmp_path / name).touch()
    assert lock_files.suggest(tmp_path).command == command


def test_the_command_sets_prints_and_clears(data, shop):
    def run(*flags):
        done = call_command(data, "repository", shop.path, *flags)
        return " ".join((done.stdout + done.stderr).split())

    assert "--copy .env" in run().partition("Suggested:")[2]
    run("--setup", " make\r\n", "--check", "make test", "--tries", "0", "--copy", ".\\.env")
    assert run("--check", "").endswith(
        "Set-up command: make Check command: none Time limit: 30 min Tries after a failed check: 0 Copied files: .env"
    )
    assert "no file prices.py that git ignores" in run("--copy", "prices.py", "--setup", "other")
    assert "is not in" in run("--copy", "../.env")
    assert "Set-up command: make" in run("--copy", "")
    assert "Copied files: none" in run()


def test_only_the_owner_reads_and_sets_them_and_a_stale_page_overwrites_nothing(site, shop):
    page = site.page("/repository/", as_owner=True, folder=shop.path)
    site.submit(page, "#repository", as_owner=True, setup_command="secret-one", **{"copy:.env": "on"})
    site.submit(page, "#repository", as_owner=True, check_command="npm test")
    refused = site.submit(page, "#repository", as_owner=True, setup_command="two")
    assert "secret-one" in refused.text(".conflicts")

    for headers in ({}, site.agent_headers()):
        assert "secret-one" not in site.http.get("/repository/", params={"folder": shop.path}, headers=headers).text
        for path in (page.form("#repository")[0], "/task/part/?name=worktree"):
            fields = {"folder": str(shop.path), "setup_command": "theirs", "minutes": 1, "mendings": 1}
            assert site.http.post(path, data=fields, headers=headers).status_code == 403
    repository = stored(site, shop)
    assert [repository.setup_command, repository.check_command] == ["secret-one", "npm test"]
    assert repository.copied == [".env"]


def test_a_tasks_form_sets_only_what_was_typed_for_that_repository(desk, shop, tmp_path):
    part, fields = worktree_part(desk)
    assert part.attribute("details[open] [data-suggested]", "data-suggested") == "npm ci"
    desk.new("Untouched", **fields)
    assert stored(desk.site, shop).pk is None

    other = Checkout(tmp_path / "other")
    typed = fields | {"setup_command": "npm ci", "copy:.env": "on"}
    assert "another repository" in desk.post("Moved", folder=str(other.path), **typed).json()["message"]
    desk.new("Typed", **typed)
    desk.new("Stale", **fields)
    assert desk.post("In conflict", **fields | {"setup_command": "make"}).status_code == 422
    desk.new("Moved untouched", folder=str(other.path), **worktree_part(desk)[1])
    assert stored(desk.site, other).pk is None
    assert [stored(desk.site, shop).setup_command, stored(desk.site, shop).copied] == ["npm ci", [".env"]]
