"""Telling a command from prose."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.sessions.steering import SlashCommand
from rabisite.sessions.typed_commands import UnknownCommand, as_prose, command_in

pytestmark = pytest.mark.quick

NAMES = ("compact", "Deploy", "deploy", "team/review", "shop:tidy", "整理")
OFFERED = [SlashCommand(each) for each in NAMES]


@pytest.mark.parametrize(
    ("typed", "command"),
    [
        ("/compact", "/compact"),
        ("／ＣＯＭＰＡＣＴ\u3000保留ＡＢ", "/compact 保留ＡＢ"),
        ("\u200b /Compact\nKeep  the\n tests", "/compact Keep  the\n tests"),
        ("/Deploy", "/Deploy"),
        ("/deploy", "/deploy"),
        ("/team/review now", "/team/review now"),
        ("/SHOP:tidy", "/shop:tidy"),
        ("／整理", "/整理"),
        ("/etc/hosts is wrong", ""),
        ("/README.md is old", ""),
        ("/tmp/ is full", ""),
        ("// a comment", ""),
        ("/ compact", ""),
        ("/2 of them", ""),
        ("Run /compact", ""),
        ("\\/compact", ""),
    ],
)
def test_it_is_spelled_as_its_agent_spells_it_or_is_prose(typed, command):
    assert command_in(typed, OFFERED) == command


@pytest.mark.parametrize("typed", ["/compcat", "/tmp is full", "/compact.", "／compact。", "/compact保留"])
def test_what_looks_like_a_command_is_never_taken_for_prose(typed):
    with pytest.raises(UnknownCommand):
        command_in(typed, OFFERED)


def test_only_the_backslash_before_a_leading_slash_is_taken_off():
    assert as_prose("\\/tmp is full") == "/tmp is full"
    assert as_prose("\\\\server\\share \\/x") == "\\\\server\\share \\/x"


@given(st.sampled_from(["/", "／", ""]), st.sampled_from([*NAMES, ""]), st.text(max_size=12))
def test_any_text_gives_an_offered_command_or_none(slash, name, rest):
    with contextlib.suppress(UnknownCommand):
        command = command_in(slash + name + rest, OFFERED)
        assert not command or command.split()[0].removeprefix("/") in NAMES
    if slash:
        assert command_in("\\" + slash + name + rest, OFFERED) == ""
