"""A command, drawn by its steps."""

import html
import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.pages.asking import commands
from rabisite.sessions.shell_wrappers import unwrapped
from tests.support.asking import Card, call

PARTS = [*"ab \n\t;|&'\"`\\#$(){}<>@", "&&", "$(", "<<a", "<<-'b'", "\na\n", "[[ ", " ]]", "@'\n", "\n'@", "<#", "中"]
COMMANDS = st.lists(st.sampled_from(PARTS), max_size=30).map("".join)
BREAK = "¦"


def steps(command, shell="posix"):
    return [html.unescape(re.sub("<[^>]*>", "", each)) for each in commands.draw(command, shell)]


@given(COMMANDS, st.sampled_from(["posix", "powershell"]))
def test_the_drawn_text_is_the_command(command, shell):
    assert "".join(steps(command, shell)) == command


@pytest.mark.parametrize(
    "broken",
    [
        "a && ¦b || ¦c; ¦d | ¦e |& ¦f",
        "a 2>&1 >| b &&\n  c",
        "a 'b; c' \"d | $(e \"f; g\" | h)\" `i; j` ${k:-l;m} $'n\\'; o'; ¦p",
        "diff <(a | b) c; ¦find -exec d \\; | ¦e",
        "[[ a && b ]] && ¦(( 1 << 2 || c )); ¦d",
        "cat <<EOF <<-'B' | a\nnot EOF; b\nEOF\nc; d\n\tB\ne; ¦f",
        "git commit -m \"$(cat <<'EOF'\nit's (a; \"b\nEOF\n)\" && ¦c",
        'a "b"#; ¦rm c\\ #; ¦d # e; f',
        "a <<< b; ¦c 'never closed; d",
    ],
)
def test_it_is_broken_only_between_commands(broken):
    assert steps(broken.replace(BREAK, "")) == broken.split(BREAK)


@pytest.mark.parametrize(
    "broken",
    [
        "ls C:\\; ¦a | ¦% { b; c } && ¦d",
        'a \'b\'\'; c\' "d`"; $(e "f;" | g)" `; “h; i”; ¦j#; ¦k # l; m',
        "@'\nit's; a\n'@ | ¦b",
    ],
)
def test_powershell_is_broken_by_its_own_rules(broken):
    assert steps(broken.replace(BREAK, ""), "powershell") == broken.split(BREAK)


@given(COMMANDS.filter(str.strip))
def test_unwrapping_gives_the_very_script(script):
    assert unwrapped(shlex.join(["/bin/bash", "-lc", script]), "posix") == (script, "posix")


def test_other_quotes_and_powershell_are_unwrapped():
    assert unwrapped(r'''/bin/zsh -lc "a 'b' \"\$c\" \d"''', "posix") == (r"""a 'b' "$c" \d""", "posix")
    wrapped = shlex.join([r"C:\Program Files\PowerShell\7\pwsh.exe", "-NoProfile", "-Command", "ls; rm a"])
    assert unwrapped(wrapped, "posix") == ("ls; rm a", "powershell")


@pytest.mark.parametrize(
    "command",
    [
        "bash -lc 'a'; rm b",
        "bash -lc 'a'\nrm",
        "bash -lc 'a $0' b",
        "bash -lc 'a' > b",
        'bash -lc "a $(b)"',
        "bash -lc a*",
        "./bash -lc 'a'",
        "A=b bash -lc 'a'",
        "bash --rcfile a -c 'b'",
        "'bash -c' a b",
        "pwsh -EncodedCommand YQA=",
    ],
)
def test_a_wrapper_that_does_anything_more_stays(command):
    assert unwrapped(command, "posix") == (command, "posix")


@pytest.mark.django_db
def test_the_card_has_the_reason_and_every_argument_that_matters():
    card = Card(call("Bash", command="bash -c 'a\u200b && b'", description="Why", cwd="/there", timeout=5))
    assert card.texts("[data-name=command] .exact") == ["aU+200B && ", "b"]
    assert card.texts(".reason") == ["Why"]
    assert card.in_view == ["timeout"]
    assert Card(call("Bash", command="a", cwd="/other")).in_view == ["cwd"]
