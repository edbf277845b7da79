"""Remotes' URLs, GitHub's answers and strangers' text."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from plans.pulls import forwarding
from rabisite.machine import forges, pull_reports
from tests.support.github import commits, node, run


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://ada:p@ss@GitHub.com/acme/shop.git/", "github.com/acme/shop"),
        ("git@github.com:acme/.github.git", "github.com/acme/.github"),
        ("ssh://git@ssh.github.com:443/acme/shop", "github.com/acme/shop"),
        ("https://gitlab.example/group/inner/shop", "gitlab.example/group/inner/shop"),
        ("https://github.com/../user", "None"),
        ("C:/repositories/acme/shop.git", "None"),
        ("/srv/acme/shop.git", "None"),
        ("file://host/acme/shop", "None"),
        ("http://[", "None"),
    ],
)
def test_the_address_of_a_remote(url, address):
    assert str(forges.address_of(url)) == address


@seed(33)
@settings(max_examples=50, deadline=None, database=None)
@given(st.text("aB3-%:@!", min_size=8, max_size=20))
def test_a_password_is_taken_out_wherever_it_stands(password):
    url = f"https://ada:{password}@example.org/a/b"
    assert password not in forges.without_secrets(f"fatal: '{url}' refused {password} again", url)


@seed(33)
@settings(max_examples=100, deadline=None, database=None)
@given(st.text("a @/>\n\r\x0b\x1b\x85\u2028\0"))
def test_every_line_of_a_stranger_is_quoted(text):
    quoted = forwarding.quoted(text)
    assert all(line.startswith(">") for line in quoted.splitlines())


@pytest.mark.parametrize(
    ("checks", "outcome"),
    [
        (commits("a" * 40, [run(1, "a", "SUCCESS"), run(2, "b", "SKIPPED")]), "passed"),
        (commits("a" * 40, [run(1, "a", "SKIPPED")]), "none"),
        (commits("a" * 40, [run(1, "a", None), run(2, "b", "TIMED_OUT")]), "failed"),
        (commits("a" * 40, [run(2, "a", "SUCCESS"), run(1, "a", "CANCELLED")]), "passed"),
        (commits("a" * 40, [run(1, "a", "SUCCESS")], unlisted=1, state="FAILURE"), "failed"),
        (commits("b" * 40, [run(1, "a", "SUCCESS")]), "none"),
    ],
)
def test_what_the_checks_come_to(checks, outcome):
    assert pull_reports.of(node(1) | {"commits": checks}).standing.outcome == outcome


def test_a_check_cannot_link_to_a_script():
    checks = commits("a" * 40, [run(1, "a", "FAILURE") | {"detailsUrl": "javascript:alert(1)"}])
    assert pull_reports.of(node(1) | {"commits": checks}).standing.failed[0].url == ""
