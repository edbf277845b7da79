"""Nothing that people or programs can use is missing from the manual."""

import re

import pytest
from django.urls import URLPattern, URLResolver, get_resolver
from django.urls.resolvers import RoutePattern

from rabisite import asgi, cli
from rabisite.builtin.api.operations import OPERATIONS
from rabisite.runtime import options
from tests.support.paths import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def documented_defaults():
    """Each setting's default as its table gives it. A table without that column has only empty ones."""
    found = {}
    for table in re.findall(r"(?:^\|.*\n)+", page("settings.md"), re.MULTILINE):
        titles, _rule, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        for row in rows:
            default = row[titles.index("Default")] if "Default" in titles else ""
            found[row[0].strip("`")] = "\n".join(re.findall("`([^`]*)`", default)) or default
    return found


def test_every_setting_is_there_with_its_default_and_no_other_is():
    defaults = {name: str(option.default) for name, option in options.registered().items()}
    assert documented_defaults() == defaults


def test_every_command_and_flag_is_there():
    names = [f"rabisite {name}" for name in cli.main.commands]
    parameters = [each for command in cli.main.commands.values() for each in command.params]
    flags = [flag for each in parameters for flag in each.opts if flag.startswith("--")]
    assert [name for name in names + flags if f"`{name}" not in page("commands.md")] == []
    assert [each.name for each in parameters if each.opts[0] in flags and not each.envvar] == []


def test_the_page_for_those_who_move_names_only_settings_that_exist():
    settings = page("moving.md").partition("## Settings")[2].partition("\n## ")[0]
    named = set(re.findall(r"`([a-z]+_[a-z_]+)`", settings))
    assert len(named) > 25
    assert named - set(options.registered()) == set()


def test_every_route_is_there():
    rooms = [each for each in get_resolver().url_patterns if isinstance(each, URLResolver) and not each.app_name]
    patterns = [*get_resolver().url_patterns, *(each for room in rooms for each in room.url_patterns)]
    # The built-in Manager's patterns are regular expressions, so its operations stand for them.
    plain = [each for each in patterns if isinstance(each, URLPattern) and isinstance(each.pattern, RoutePattern)]
    paths = [f"/{each.pattern}" for each in plain] + [*asgi.SOCKET_ROUTES]
    text = page("routes.md") + page("builtin-manager.md")
    assert [
        path for path in paths + [each.path for each in OPERATIONS] if f"`{path.partition('<')[0]}" not in text
    ] == []


@pytest.mark.parametrize("source", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(source):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", source.read_text(encoding="utf-8")):
        file = source.parent / target if target else source
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target
